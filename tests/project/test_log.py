from hypothesis import given
from hypothesis import strategies as st

from activegp.loop.log import Annotator, Labelled, Log, Skipped, Undone

ROWS = st.integers(0, 2)
ANNOTATORS = st.sampled_from([None, Annotator("first user"), Annotator("llm", "model")])
ANSWERS = st.builds(Labelled, ROWS, st.sampled_from("abc"), st.just(1), ANNOTATORS) | st.builds(
    Skipped, ROWS
)


def replay(events):
    log = Log()
    for event in events:
        log.append(event)
    return log


@given(st.lists(ANSWERS))
def test_a_rows_label_is_the_latest_by_a_person_or_else_by_a_model(answers):
    annotations = [answer for answer in answers if isinstance(answer, Labelled)]
    expected = {a.row: a.label for a in annotations}
    expected |= {a.row: a.label for a in annotations if not a.is_from_model}
    log = replay(answers)
    assert log.labels == expected
    assert sum(map(len, log.answers.values())) == len(answers)


@given(st.lists(ANSWERS), ANSWERS)
def test_undo_restores_the_previous_annotations(answers, last):
    assert replay([*answers, last, Undone(last.row)]).annotations == replay(answers).annotations
