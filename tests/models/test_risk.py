import pytest

from spicula import InputError
from spicula.models.risk import Facts, risks

WOMAN = {
    "age": 65,
    "sex": "female",
    "smoked": True,
    "family_history": False,
    "emphysema": False,
    "extrathoracic_cancer": False,
    "lobe": "upper",
    "nodule_count": 1,
    "spiculation": True,
}


def test_worked_example():
    brock, mayo = risks(Facts.parse(WOMAN), 15, "solid")
    assert (brock.probability, mayo.probability) == pytest.approx((0.424, 0.560), abs=5e-4)


def test_type_moves_brock_alone():
    by_type = [risks(Facts.parse(WOMAN), 15, t) for t in ("ground glass", "solid", "part solid")]
    brock, mayo = zip(*[[risk.probability for risk in pair] for pair in by_type], strict=True)
    assert brock[0] < brock[1] < brock[2]
    assert len(set(mayo)) == 1


def test_facts_as_people_type_them():
    typed = WOMAN | {"sex": " F", "smoked": "Former", "lobe": "Right upper lobe", "age": "65.0"}
    typed |= {"emphysema": 0.0, "spiculation": "YES", "nodule_count": 1.0}
    assert Facts.parse(typed) == Facts.parse(WOMAN)


@pytest.mark.parametrize("unknown", [None, float("nan"), "", "NA"])
def test_no_fact_is_guessed(unknown):
    brock, mayo = risks(Facts.parse(WOMAN | {"smoked": unknown}), 15, "solid")
    assert brock.probability is not None
    assert (mayo.probability, mayo.note) == (None, "needs smoked")
    assert risks(Facts(), 15, "solid") == ()


@pytest.mark.parametrize(("size_mm", "given"), [(3, [True, False]), (31, [False, False])])
def test_no_probability_for_sizes_that_a_formula_never_saw(size_mm, given):
    assert [r.probability is not None for r in risks(Facts.parse(WOMAN), size_mm, "solid")] == given


@pytest.mark.parametrize(
    ("facts", "message"),
    [({"sex": 1}, "female or male"), ({"age": 650}, "years"), ({"smokes": "yes"}, "no clinical")],
)
def test_unclear_facts_are_refused(facts, message):
    with pytest.raises(InputError, match=message):
        Facts.parse(facts)
