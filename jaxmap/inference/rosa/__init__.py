"""The model of Rosa, Yandell & Gianola (2002): one small group, with the probability of each order."""
