"""The model of Rosa, Yandell & Gianola (2002) as a list of kernels.

It is the same state with the markers pinned: one to a locus, so that `State.locus` is a permutation and nothing is
padded. There are two inherited states, the fractions are continuous, and all markers share one miscoding rate.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxmap.genetics.miscoding import chance_of_random, miscoded
from jaxmap.sampler.beliefs import Belief, advance
from jaxmap.sampler.beta import SMALLEST, truncated_beta
from jaxmap.sampler.paths import draw_paths
from jaxmap.sampler.permutations import BLOCK, propose, reordered, shuffle_blocks
from jaxmap.sampler.state import ALWAYS, HIGHEST, Group, Moved, State, accepted, either

KERNELS = ("shuffle", "summed_out", "order")  # those that may refuse a proposal
_NEAR = 4  # loci
_SHUFFLES = 4  # rounds of `shuffle_blocks` in a sweep
_TRADES = 0.3  # the share of the summed-out moves that trade miscoding against the gaps
_TRADE_SIZES = (0.01, 0.5)  # each one's largest step is drawn evenly in the log between these
_SUMMED_OUT_ROUNDS = (16, 48)  # in a sweep, at least and at most


class Priors(NamedTuple):
    """Each Beta is cut off at one half."""

    gap_shapes: Annotated[Array, "kinds 2"]
    """The Betas of recombination fractions."""
    gap_kind: Annotated[Array, "markers markers"]
    """Which of them holds between two markers that are neighbours."""
    gap_scale: Annotated[Array, "kinds"]
    """The log of each one's integral."""
    gap_marginal: Annotated[Array, "kinds individuals+1"]
    """The log probability of a set of so many recombinants, with the fraction summed out."""
    error_shapes: Annotated[Array, "2"]
    """The Beta of the miscoding rate."""
    error_is_free: Array
    """Otherwise the rate stays as the state has it. At 0 that is the model without miscoding."""
    orders: Annotated[Array, "listed markers"]
    """Orders with a weight of their own, each in both directions."""
    log_weights: Annotated[Array, "listed+1"]
    """Theirs, and last that of any other order."""


class Patterns(NamedTuple):
    """The distinct rows of calls. Tight markers have few, so summing out the inherited states costs little."""

    likelihood: Annotated[Array, "2 markers patterns"]
    individuals: Annotated[Array, "patterns"]
    """How many have each, or its complement, which is as likely."""


@dataclass(frozen=True)
class PinnedPlan:
    """The static choices that select a compiled run."""

    sweeps: int = 20
    """In one call."""
    iterations: int = 5
    """Of the paper's updates in a sweep, after its moves with the inherited states summed out."""


class Trace(NamedTuple):
    """What is kept of every iteration."""

    order: Annotated[Array, "markers"]
    """The marker at each locus."""
    fraction: Annotated[Array, "markers-1"]
    error: Array
    miscoded: Array
    """How many calls differ from the inherited state."""


def order_of(state: State) -> Array:
    """The marker at each locus."""
    places = jnp.arange(len(state.locus), dtype=state.locus.dtype)
    return ((state.locus == places[:, None]) * places).sum(1, dtype=places.dtype)


def with_rates(state: State, fraction: Array, error: Array) -> State:
    """Set the fractions between neighbours, and the shared miscoding rate."""
    fraction = jnp.concatenate([jnp.full(1, 0.5, fraction.dtype), fraction])
    transitions = jnp.where(jnp.eye(2, dtype=bool), 1 - fraction[:, None, None], fraction[:, None, None])
    return state._replace(fraction=fraction[None], transitions=transitions, error=jnp.full_like(state.error, error))


def emission_of(state: State, group: Group | Patterns) -> Belief:
    """With one marker at a locus, there is nothing for `emissions` to sum."""
    return tuple(miscoded(group.likelihood[:, order_of(state)], chance_of_random(state.error[0], 2)))


def log_likelihood(state: State, patterns: Patterns) -> Array:
    """Of the calls, with the inherited states summed out. Each call counts for twice its probability."""

    def step(carry: tuple[Belief, Array], locus: tuple[Array, Belief]) -> tuple[tuple[Belief, Array], None]:
        (belief, logs), (transition, emission) = carry, locus
        belief, total = advance(belief, transition, emission)
        return (belief, logs + jnp.log(total)), None

    half = jnp.full_like(patterns.individuals, 0.5)
    start: tuple[Belief, Array] = (half, half), jnp.zeros_like(half)
    (_, logs), _ = lax.scan(step, start, (state.transitions, emission_of(state, patterns)))
    return (logs * patterns.individuals).sum()


def _listed(order: Array, priors: Priors) -> Array:
    """The order's row among those listed, or their number."""
    return jnp.append((priors.orders == order).all(1), True).argmax()


def _log_beta(value: Array, shapes: Array) -> Array:
    value = jnp.maximum(value, SMALLEST)
    return (shapes[..., 0] - 1) * jnp.log(value) + (shapes[..., 1] - 1) * jnp.log1p(-value)


def log_prior(state: State, priors: Priors) -> Array:
    """Of the order, the fractions and the miscoding rate, up to a constant."""
    order = order_of(state)
    kind = priors.gap_kind[order[:-1], order[1:]]
    gaps = _log_beta(state.fraction[0, 1:], priors.gap_shapes[kind]) - priors.gap_scale[kind]
    return gaps.sum() + _log_beta(state.error[0], priors.error_shapes) + priors.log_weights[_listed(order, priors)]


def _proposals(uniforms: Array, markers: int) -> tuple[Array, Array]:
    """`propose` from (6, rounds) uniforms: half over the whole row, and half among a few neighbours."""
    is_near, span = uniforms[4] < 0.5, min(_NEAR, markers)
    low = jnp.where(is_near, (uniforms[5] * (markers - span + 1)).astype(jnp.int32), 0)
    return propose(uniforms[:4], low, jnp.where(is_near, low + span, markers), markers)


def move_order(key: Array, state: State, priors: Priors, rounds: int) -> Moved:
    """The paper's joint move on the order and the fractions, which keeps each marker's inherited states.

    The fractions are proposed from their conditional. Its density, which the paper's equation (8) omits, cancels them
    from the ratio and leaves the Beta integrals. So they are drawn once, by `draw_rates`, which must come next.
    """
    markers, individuals = state.paths.shape
    signs = 2 * state.paths[state.locus].astype(jnp.float32) - 1
    recombinants = ((individuals - jnp.matmul(signs, signs.T, precision=HIGHEST)) / 2).astype(jnp.int32)
    pair_score = priors.gap_marginal[priors.gap_kind, recombinants]

    def score(order: Array) -> Array:
        return pair_score[order[:-1], order[1:]].sum() + priors.log_weights[_listed(order, priors)]

    def decide(order: Array, proposed: Array, uniform: Array) -> tuple[Array, Array]:
        accept = accepted(uniform, score(proposed) - score(order))
        return jnp.where(accept, proposed, order), accept

    uniforms = jax.random.uniform(key, (7, rounds + 1))
    moves = _proposals(uniforms[1:, 1:], markers)[0], uniforms[0, 1:]
    order, accepts = lax.scan(lambda now, move: decide(now, now[move[0]], move[1]), order_of(state), moves)
    if listed := len(priors.orders):
        # Listed orders may be many moves apart, with nothing but orders of little or no weight between them.
        other = priors.orders[(uniforms[1, 0] * listed).astype(jnp.int32)]
        order, _ = decide(order, jnp.where(_listed(order, priors) < listed, other, order), uniforms[0, 0])
    loci = state.locus[order]
    return reordered(state, loci)._replace(paths=state.paths[loci]), accepts.mean()


def miscoded_calls(state: State, group: Group) -> Array:
    inherited = state.paths[state.locus]
    return (jnp.where(inherited == 1, group.likelihood[1], group.likelihood[0]) == 0).sum(dtype=jnp.float32)


def draw_rates(key: Array, state: State, group: Group, priors: Priors) -> Moved:
    """Draw the fractions and the miscoding rate from their conditionals."""
    order, individuals = order_of(state), state.paths.shape[1]
    recombinants = (state.paths[1:] != state.paths[:-1]).sum(1, dtype=jnp.float32)
    events = jnp.append(recombinants, miscoded_calls(state, group))
    calls = (group.likelihood[0] != group.likelihood[1]).sum(dtype=jnp.float32)
    trials = jnp.append(jnp.full_like(recombinants, individuals), calls)
    shapes = jnp.vstack([priors.gap_shapes[priors.gap_kind[order[:-1], order[1:]]], priors.error_shapes])
    rates = truncated_beta(key, shapes[:, 0] + events, shapes[:, 1] + trials - events)
    return with_rates(state, rates[:-1], jnp.where(priors.error_is_free, rates[-1], state.error[0])), ALWAYS


def move_summed_out(key: Array, state: State, patterns: Patterns, priors: Priors, rounds: int) -> Moved:
    """Metropolis–Hastings moves with the inherited states summed out, so `draw_paths` must come next.

    One kind permutes the loci with their gaps. The other trades miscoding against all the gaps at once, keeping the
    apparent recombination between neighbours: the data hardly tell these apart, but given the states both are fixed.
    """
    markers = len(state.locus)
    uniforms = jax.random.uniform(key, (10, rounds + 1))
    is_first = jnp.arange(rounds + 1) == 0
    is_trade, (least, most) = (uniforms[1] < _TRADES) & priors.error_is_free, _TRADE_SIZES
    trade = jnp.where(is_trade, (2 * uniforms[2] - 1) * least * (most / least) ** uniforms[3], 0)
    stays = (is_first | is_trade)[:, None]
    loci, gaps = (jnp.where(stays, jnp.arange(markers), moved) for moved in _proposals(uniforms[4:], markers))

    def attempt(carry: tuple[State, Array], move: tuple[Array, ...]) -> tuple[tuple[State, Array], Array]:
        (state, current), (loci, gaps, trade, uniform, is_first) = carry, move
        # 1 - 2 * apparent recombination is (1 - 2 * fraction) * (1 - 2 * error) ** 2.
        fraction, error = state.fraction[0, gaps[1:]], state.error[0]
        fraction, error = fraction - (0.5 - fraction) * jnp.expm1(2 * trade), error - (0.5 - error) * jnp.expm1(-trade)
        allowed = (trade == 0) | ((fraction.min() >= SMALLEST) & (error >= SMALLEST))
        new = with_rates(reordered(state, loci), fraction, error)
        proposed = log_likelihood(new, patterns) + log_prior(new, priors)
        log_jacobian = trade * (2 * (markers - 1) - 1)
        accept = is_first | (allowed & accepted(uniform, proposed - current + log_jacobian))
        return (either(accept, new, state), jnp.where(accept, proposed, current)), accept

    # The first round proposes no change, and so finds the present density without a second compiled filter.
    moves = loci, gaps, jnp.where(is_first, 0, trade), uniforms[0], is_first
    (state, _), accepts = lax.scan(attempt, (state, jnp.float32(0)), moves)
    return state, accepts[1:].mean()


def shuffle_under_priors(key: Array, state: State, group: Group, priors: Priors, rounds: int) -> Moved:
    """`shuffle_blocks` is reversible where the prior ignores order, so as a proposal it leaves the priors' ratio."""
    shuffle_key, accept_key = jax.random.split(key)
    (new, share), _ = shuffle_blocks(shuffle_key, state, group, emission_of(state, group), rounds)
    accept = accepted(jax.random.uniform(accept_key), log_prior(new, priors) - log_prior(state, priors))
    return either(accept, new, state), accept * share


def iteration(key: Array, state: State, group: Group, priors: Priors) -> Moved:
    """The paper's iteration: the inherited states, the order with the fractions, and the miscoding rate."""
    keys = jax.random.split(key, 3)
    state, _ = draw_paths(keys[0], state, emission_of(state, group))
    state, share = move_order(keys[1], state, priors, len(state.locus))
    return draw_rates(keys[2], state, group, priors)[0], share


def pinned_sweep(
    key: Array, state: State, group: Group, patterns: Patterns, priors: Priors, plan: PinnedPlan
) -> tuple[State, Trace, Array]:
    """One pass of every kernel, with what each of `KERNELS` accepted, or NaN if it has no part."""

    def step(state: State, key: Array) -> tuple[State, tuple[Trace, Array | float]]:
        state, share = iteration(key, state, group, priors)
        order = order_of(state).astype(jnp.int8)
        return state, (Trace(order, state.fraction[0, 1:], state.error[0], miscoded_calls(state, group)), share)

    keys = jax.random.split(key, plan.iterations + 2)
    shuffled: Array | float = jnp.nan
    if len(state.locus) > BLOCK:  # one filter of a long row then tries a move in each of its blocks
        state, shuffled = shuffle_under_priors(keys[0], state, group, priors, _SHUFFLES)
    # The fewer the patterns, the cheaper these moves are, and the tighter the markers, which need them most.
    fewest, most = _SUMMED_OUT_ROUNDS
    rounds = min(max(state.paths.size // (2 * len(patterns.individuals)), fewest), most)
    state, summed_out = move_summed_out(keys[1], state, patterns, priors, rounds)
    state, kept = lax.scan(step, state, keys[2:])
    return state, kept[0], jnp.array([shuffled, summed_out, jnp.mean(kept[1])])


def run_pinned(
    key: Array, state: State, group: Group, patterns: Patterns, priors: Priors, plan: PinnedPlan
) -> tuple[State, tuple[State, Trace, Array]]:
    """The last state; then each sweep's state, the trace of all iterations, and the mean of what was accepted."""

    def step(state: State, key: Array) -> tuple[State, tuple[State, Trace, Array]]:
        swept = pinned_sweep(key, state, group, patterns, priors, plan)
        return swept[0], swept

    state, kept = lax.scan(step, state, jax.random.split(key, plan.sweeps))
    states, trace, shares = kept
    return state, (states, jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:]), trace), shares.mean(0))
