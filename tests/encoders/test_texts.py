import numpy as np
import pandas as pd
import pytest

from activegp.encoders import as_texts, default_encoder
from activegp.encoders.language import ENGLISH, MULTILINGUAL

CHAT = ["ok", "thx 🙂", "12345", "USB-C cable 2m", "where is my order?", "refund pls", "lol"]
FINNISH = ["Tilaukseni ei ole vieläkään saapunut perille.", "Haluaisin palauttaa tämän tuotteen."]


@pytest.mark.parametrize(
    ("texts", "encoder"),
    [
        (CHAT, ENGLISH),
        (CHAT * 20 + FINNISH, ENGLISH),
        (CHAT + FINNISH, MULTILINGUAL),
        (["我的订单在哪里", "我想退货"], MULTILINGUAL),
    ],
)
def test_the_default_encoder_follows_the_language_and_is_printed(texts, encoder, capsys):
    assert default_encoder(texts) == encoder
    assert encoder in capsys.readouterr().err


def test_rows_without_text_are_counted_and_never_spelt_nan():
    with pytest.warns(UserWarning, match="4 of 7 rows have no text"):
        texts = as_texts([None, np.nan, pd.NA, " ", "nan", 7, "cut \ud83d"])
    assert texts == ["", "", "", "", "nan", "7", "cut ?"]


@pytest.mark.parametrize("values", ["one text", [["a", "b"]], [b"bytes"], [{"text": "a"}]])
def test_what_is_not_a_column_of_texts_is_refused(values):
    with pytest.raises(ValueError, match="text"):
        as_texts(values)
