import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from activegp import ActiveLearner, GPClassifier, load
from activegp._checks import has_identifier_name
from activegp.models.identifiers import identifier_columns

ROW_COUNT = 200
RNG = np.random.default_rng(0)
LABELS = np.arange(ROW_COUNT) >= ROW_COUNT // 2
FEATURES = pd.DataFrame(RNG.normal(size=(ROW_COUNT, 2)) + LABELS[:, None], columns=["a", "b"])
IRREGULAR_INTEGERS = np.sort(RNG.choice(10**6, ROW_COUNT, replace=False))


def test_identifier_names_are_recognized():
    names = ["id", "ID", "user_id", "userId", "userid", "id_customer", "ID number", "uuid", "key"]
    names += ["Ticket number", "order_number", "OrderNumber", "Order No.", "Ticket #", "Issue key"]
    names += ["#", "index", "row_index", "Unnamed: 0", ""]
    assert [name for name in names if not has_identifier_name(name)] == []


def test_other_names_are_not_identifier_names():
    names = ["number of rooms", "num_rooms", "# of rooms", "No. of calls", "price", "paid", "COVID"]
    names += ["keyword", "monkey", "Key phrase", "yes/no", "Yes or No", "body mass index", "2025"]
    assert [name for name in names if has_identifier_name(name)] == []


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("id", np.arange(ROW_COUNT)),
        ("order_number", IRREGULAR_INTEGERS),
        ("order_number", np.arange(ROW_COUNT) * 2 // 3),
        ("sample", np.arange(ROW_COUNT) + 50_000 * LABELS),
        ("sample", np.sort(RNG.choice(2 * ROW_COUNT, ROW_COUNT, replace=False))),
    ],
)
def test_fit_ignores_an_id_column_that_leaks_the_class(name, values):
    with pytest.warns(UserWarning, match=f"column '{name}' looks like a row id"):
        classifier = GPClassifier().fit(FEATURES.assign(**{name: values}), LABELS)
    expected = GPClassifier().fit(FEATURES, LABELS).predict_proba(FEATURES)
    assert_allclose(classifier.predict_proba(FEATURES.assign(**{name: 10**7})), expected)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("price", IRREGULAR_INTEGERS),
        ("unit_price", 100 + 5 * np.arange(ROW_COUNT)),
        ("number of rooms", np.arange(ROW_COUNT)),
        ("x", IRREGULAR_INTEGERS),
        ("store_id", np.arange(ROW_COUNT) // 20),
    ],
)
def test_a_sorted_integer_feature_is_kept(name, values):
    table = pd.DataFrame({name: values, "noise": np.random.default_rng(1).normal(size=ROW_COUNT)})
    learner = ActiveLearner(table)
    learner.teach(range(0, ROW_COUNT, 3), LABELS[::3])
    assert np.mean(learner.predict(table) == LABELS) > 0.95


@pytest.mark.parametrize(
    ("id_columns", "expected"), [([], [0, 1, 2]), (["a"], [1, 2]), ((0, -1), [1])]
)
def test_id_columns_overrides_the_detection_and_is_saved(id_columns, expected, tmp_path):
    table = FEATURES.assign(id=np.arange(ROW_COUNT))
    GPClassifier(id_columns=id_columns).fit(table, LABELS).save(tmp_path)
    loaded = load(tmp_path)
    assert loaded.features_.columns.tolist() == expected
    assert list(loaded.id_columns) == list(id_columns)


@pytest.mark.parametrize(
    ("id_columns", "message"),
    [
        ("a", "must be 'auto' or a list"),
        (None, "must be 'auto' or a list"),
        (["c"], "has 'c', which is neither"),
        ([2], "has 2, which is neither"),
        (["a", 1], "has every column"),
    ],
)
def test_invalid_id_columns_are_named(id_columns, message):
    with pytest.raises(ValueError, match=message):
        GPClassifier(id_columns=id_columns).fit(FEATURES, LABELS)


@given(st.integers(0, 2**32), st.integers(2, 60), st.integers(1, 8))
def test_detection_depends_on_neither_row_order_nor_storage(seed, row_count, max_step):
    rng = np.random.default_rng(seed)
    rising = rng.integers(1, max_step + 1, row_count).cumsum()
    matrix = np.column_stack([rising, rng.integers(50, size=row_count), rng.normal(size=row_count)])
    shuffled = sparse.csr_array(rng.permutation(matrix))
    assert identifier_columns(shuffled) == identifier_columns(matrix)
