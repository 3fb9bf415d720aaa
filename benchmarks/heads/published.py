"""Tables 5 to 9 of A. Yläjärvi's thesis (University of Jyväskylä, 2023).

They are for FinBERT on the Finnish ScandiSent, with FinnSentiment as the shifted set and Finlex as
the legal one. Tables 7 and 8 are of the best of ten fits, and the others their means.
"""

import pandas as pd

_SHARES = "1%", "5%", "10%", "20%"
_DETECTION = "auroc", "aupr", "fpr95"
_LABELLED = "test", "shifted"

# For each question: its sets, its measures, and for each head and uncertainty the thousandths.
_TABLES = {
    "classification": (
        _LABELLED,
        ("accuracy", "nll", "auroc", "aupr"),
        {
            ("linear", ""): (958, 121, 991, 991, 855, 335, 933, 938),
            ("sngp", ""): (959, 118, 991, 991, 857, 344, 930, 936),
            ("due", ""): (961, 118, 990, 991, 852, 347, 929, 936),
        },
    ),
    "errors": (
        _LABELLED,
        _DETECTION,
        {
            ("linear", "max-prob"): (908, 386, 439, 811, 392, 627),
            ("sngp", "max-prob"): (903, 332, 450, 794, 368, 648),
            ("sngp", "variance"): (902, 334, 481, 758, 297, 683),
            ("due", "max-prob"): (889, 295, 581, 797, 386, 654),
            ("due", "variance"): (887, 304, 602, 791, 356, 657),
        },
    ),
    "review efficiency": (
        _LABELLED,
        _SHARES,
        {
            ("linear", "max-prob"): (500, 440, 305, 175, 500, 470, 445, 375),
            ("sngp", "max-prob"): (350, 390, 275, 168, 650, 530, 435, 385),
            ("sngp", "variance"): (250, 380, 275, 173, 300, 360, 335, 315),
            ("due", "max-prob"): (450, 360, 265, 163, 700, 440, 430, 375),
            ("due", "variance"): (450, 360, 260, 163, 500, 450, 435, 373),
        },
    ),
    "reviewed accuracy": (
        _LABELLED,
        _SHARES,
        {
            ("linear", "max-prob"): (963, 980, 988, 993, 864, 882, 903, 934),
            ("sngp", "max-prob"): (964, 980, 988, 994, 868, 888, 905, 938),
            ("sngp", "variance"): (963, 980, 988, 995, 864, 879, 895, 924),
            ("due", "max-prob"): (966, 980, 988, 994, 860, 875, 896, 928),
            ("due", "variance"): (966, 980, 988, 994, 858, 876, 897, 928),
        },
    ),
    "outliers": (
        ("outliers: legal", "shifted"),
        _DETECTION,
        {
            ("linear", "max-prob"): (968, 947, 85, 885, 832, 309),
            ("sngp", "max-prob"): (982, 969, 45, 919, 869, 213),
            ("sngp", "variance"): (999, 999, 2, 943, 930, 187),
            ("due", "max-prob"): (967, 945, 92, 884, 833, 335),
            ("due", "variance"): (982, 980, 79, 896, 865, 306),
        },
    ),
}
QUESTIONS = {question: number for number, question in enumerate(_TABLES, 5)}  # and their tables


def thesis() -> pd.DataFrame:
    rows = [
        (question, head, uncertainty, *cell, value / 1000)
        for question, (sets, measures, table) in _TABLES.items()
        for (head, uncertainty), values in table.items()
        for cell, value in zip(pd.MultiIndex.from_product([sets, measures]), values, strict=True)
    ]
    columns = "question", "head", "uncertainty", "data", "measure", "value"
    return pd.DataFrame(rows, columns=columns).assign(protocol="published")
