from hypothesis import given, settings
from hypothesis import strategies as st

from kasdg.training.schedule import bucket, visit


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(st.lists(st.integers(1, 50)), st.integers(1, 100))
def test_buckets_keep_every_item_within_the_budget(costs, budget):
    batches = bucket(costs, int, budget)
    assert [cost for batch in batches for cost in batch] == costs
    assert all(sum(batch) <= budget or len(batch) == 1 for batch in batches)


def test_an_epoch_visits_each_batch_once_in_a_fresh_order():
    first, second = ([visit(step, 20, 0) for step in steps] for steps in (range(20), range(20, 40)))
    assert sorted(first) == sorted(second) == list(range(20)) and first != second
