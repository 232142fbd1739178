import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pulsegate.cloud import matching, statistics
from pulsegate.cloud.bfv import DEGREE, BadCiphertext, PublicSide, SecretSide, dump


def key_pair(scheme):
    secret, public = scheme.new_keys()
    return PublicSide(scheme, public), SecretSide(scheme, secret)


@pytest.fixture(scope="module")
def keys():
    return key_pair(matching.scheme())


def matched(public, references, probe):
    operands = matching.encrypt_template(public, references), matching.encrypt_probe(public, probe)
    return matching.match(public, *operands, matching.new_blind(public))


@settings(max_examples=25)
@given(st.lists(st.tuples(*[st.integers(-128, 127)] * 2), min_size=1, max_size=127))
@example([(-128, -128)] * 127)
@example([(-128, 127)] * 127)
@example([(1024, 1024)])
@example([(0, 0)])
def test_encrypted_scores_equal_plain_ones(keys, pairs):
    first, probe = zip(*pairs, strict=True)
    references = [(np.roll(first, day).tolist(), 256 - day) for day in range(9)]
    expected = [(np.dot(values, probe), tolerance) for values, tolerance in references]
    assert matching.scores_of(keys[1], matched(keys[0], references, probe)) == expected


def test_the_verifiers_view_does_not_yield_the_template(keys):
    (public, secret), template = keys, list(range(1, 65))
    references = [(template, 200)]
    operands = matching.encrypt_template(public, references), matching.encrypt_probe(public, [1])
    bare, start = public.multiply(*operands), matching.SCORE_POWER
    assert secret.decrypt(bare, range(start, start + 64)) == template  # without a blind, it does

    views = [matched(public, references, [1]) for _ in range(2)]
    first, second = (np.array(secret.decrypt(view, range(DEGREE))) for view in views)
    assert first[start] == second[start] == 1
    assert (first == second).sum() <= 2 * 9 + 1  # the score and the tolerance of each slot
    uniform_spread = matching.scheme().modulus / 12**0.5
    assert first.std() == pytest.approx(uniform_spread, rel=0.05)
    assert first[start + 1 : start + 64].std() > uniform_spread / 2
    assert secret.noise_room_bits(bare) - 40 >= secret.noise_room_bits(views[0]) > 0


def test_malformed_ciphertexts_are_refused(keys):
    public, scheme = keys[0], matching.scheme()
    whole = dump(fresh := public.encrypt({0: 1}))
    unrelinearised = type(fresh)()
    scheme.evaluator.multiply(fresh, fresh, unrelinearised)
    foreign = dump(key_pair(statistics.scheme())[0].encrypt({0: 1}))
    transparent = dump(scheme.bare_noise(8))
    for content in (b"", b"x" * 999, whole[:-9], dump(unrelinearised), foreign, transparent):
        with pytest.raises(BadCiphertext):
            scheme.load(content)


def test_statistics_equal_plain_ones_up_to_the_longest_period():
    (public, secret), rng = key_pair(statistics.scheme()), np.random.default_rng(0)
    batches = [rng.integers(30, 220, size).tolist() for size in (1, 57, 128)]
    sums = statistics.add_up(public, (statistics.encrypt_batch(public, one) for one in batches))
    rates = np.concatenate(batches)
    summary = statistics.summarise(secret, len(rates), *sums)
    assert (summary.mean, summary.variance) == pytest.approx((rates.mean(), rates.var()))

    highest = statistics.encrypt_batch(public, [511] * statistics.LONGEST_BATCH)
    once, sums = statistics.add_up(public, [highest]), statistics.add_up(public, [])
    for _ in range(statistics.MOST_BATCHES):
        sums = tuple(map(public.add_to, sums, once))
    summary = statistics.summarise(
        secret, statistics.MOST_BATCHES * statistics.LONGEST_BATCH, *sums
    )
    assert (summary.mean, summary.variance) == (511, 0)
