import pytest

from planner import InputError, Panel

BASE = """\
variables: [Raf, Mek, NO, 007]
reagents:
  U0126: {target: Mek, effect: activity}
  PMA: {target: Raf, effect: activity, direction: up}
"""


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "panel.yaml").write_text(text, encoding=encoding)
        return Panel.from_yaml(tmp_path / "panel.yaml")

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_names_stay_text(load, encoding):
    panel = load(
        "variables: [NO, 007, 1.10, null, NF-κB]\nreagents: {on: {target: NO, effect: Activity}}", encoding
    )
    assert panel.variables == ("NO", "007", "1.10", "null", "NF-κB")
    assert panel.reagents["on"].targets == ("NO",)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("budgt: {wells: 9}", "line 5, budgt: there is no such key. Did you mean 'budget'?"),
        (
            "  X: {targt: Raf, effect: activity}",
            "line 5, reagents.X.targt: there is no such key. Did you mean 'target'",
        ),
        ("  X: {target: Mekk, effect: activity}", "line 5, reagents.X.target: 'Mekk' is not a variable"),
        ("  X: {effect: abundance}", "line 5, reagents.X: it needs a target"),
        ("  X: {effect: activity}", "or a node listed under `unmeasured`"),
        ("  X: {target: PI3K, effect: activity}", "If it has no reading, list it under `unmeasured`."),
        ("  X: {target: PI3k, effect: activity}\nunmeasured: PI3K", "Did you mean 'PI3K'?"),
        ("unmeasured: [PI3K, Mek]", "line 5, unmeasured: 'Mek' is also under `variables`"),
        ("unmeasured: [PI3K, PI3K]", "line 5, unmeasured: 'PI3K' is listed twice"),
        ("unmeasured: [MEK1]\nspellings: {Mek: MEK1}", "'MEK1' already stands for 'Mek'"),
        ("design: {focus: [PI3K]}", "list it under `unmeasured`"),
        ("prior: {required: [PMA -> Raf]}", "prior.required: 'PMA' is not a variable"),
        ("prior: {network: [Raf -> PMA]}", "prior.network: 'PMA' is not a variable"),
        ("prior: {network: [a -> b, b -> c]}", "under `unmeasured`. The same goes for b and c."),
        ("  X: {target: Raf}", "line 5, reagents.X.effect: it is missing"),
        (
            "  X: {target: Raf, effect: kill}",
            "'kill' is not known. Use 'activity', 'abundance' or 'mechanism'",
        ),
        ("  X: {effect: mechanism, dose: 5 uM}", "reagents.X.dose: '5 uM' is not a number"),
        ("  X: {effect: mechanism, dose: 50, stock: 10}", "above the stock"),
        ("  X: {effect: mechanism, dose: [1, 1]}", "each once"),
        ("  PMA: {effect: mechanism}", "line 5, reagents.PMA: this key is given twice"),
        ("  a+b: {effect: mechanism}", "line 5, reagents.a+b: a reagent's name holds no '+'"),
        ("  Control: {effect: mechanism}", "a well with no reagent"),
        ("budget:\n  wells: 0", "line 6, budget.wells: it should be greater than or equal to 1"),
        ("budget: {wells: 1000000}", "less than or equal to 100000"),
        ("assay: {plate: 48}", "Use 24, 96 or 384"),
        ("assay: {stimulus: PMA}", "also a reagent"),
        ("min_effect: nan", "finite"),
        ("prior: {required: [Raf -> Mek], forbidden: [[Raf, Mek]]}", "Raf -> Mek is also required"),
        ("prior: {required: [Raf -> Raf]}", "two different variables"),
        ("prior: {network: prior.sif}", "prior.sif: there is no such file"),
        ("design:\n  focus:\n  - Raf\n  - Raf -> Erk", "line 8, design.focus: 'Erk' is not a variable"),
        ("assay: {}\ndesign: {pin: U0126+PMA}", "no well may hold PMA+U0126"),
        ("design: {bridge: PMA, veto: PMA}", "design.bridge: no well may hold PMA"),
        ("design: {veto: [U0127]}", "Did you mean 'U0126'?"),
        ("design: {never_together: [U0126, PMA]}", "Write them as a+b"),
        ("assay: [", "this is not YAML"),
        ("prior: &loop {required: *loop}", "nests or repeats"),
    ],
)
def test_a_fault_is_named_with_its_place(load, extra, message):
    with pytest.raises(InputError) as error:
        load(BASE + extra)
    assert "panel.yaml" in str(error.value)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        (["a", "a"], "listed twice"),
        (["a", "Sample"], "describes wells"),
        ({"a": ["x"], "b": ["x"]}, "already stands for 'a'"),
        ([f"v{n}" for n in range(501)], "the limit is 500"),
    ],
)
def test_variables_are_distinct_and_bounded(variables, message):
    with pytest.raises(InputError, match=message):
        Panel.from_mapping({"variables": variables})


def test_design_rules_take_any_spelling_of_a_dose(load):
    rules = "{pin: [Go@1], veto: [Go@10.0], bridge: Go@1.00, never_together: [Go@1+PMA]}"
    go = "  Go: {target: Raf, effect: activity, dose: [1.0, 10]}\n"
    design = load(f"{BASE}{go}design: {rules}").design
    assert (design.pin, design.veto, design.bridge) == (({"Go@1.0"},), ({"Go@10"},), {"Go@1.0"})
    assert design.never_together == ({"Go@1.0", "PMA"},)


def test_doses_never_share_a_well_and_rules_cover_them_all(load):
    panel = load(
        BASE + "  Go: {target: Raf, effect: activity, dose: [0.5, 10]}\n"
        "assay: {max_reagents_per_well: 3}\ndesign: {never_together: Go+PMA, veto: [Go]}"
    )
    assert (panel.reagents["Go@0.5"].dose, panel.reagents["Go@10"].targets) == (0.5, ("Raf",))
    allowed = {
        name: panel.allows(panel.condition(name))
        for name in ("Go@10+U0126", "Go@10", "Go@10+PMA+U0126", "Go@0.5+Go@10")
    }
    assert [name for name in allowed if allowed[name]] == ["Go@10+U0126"]
    assert Panel.model_validate_json(panel.model_dump_json()) == panel


def test_conditions_are_read_as_people_write_them(load):
    panel = load(BASE + "assay: {stimulus: [EGF]}")
    assert panel.condition(" pma + EGF") == {"PMA"}
    assert panel.condition("dmso") == panel.condition("Control") == frozenset()


def test_anchors_and_merges(load):
    panel = load(BASE + "  X: &x {target: Raf, effect: abundance}\n  Y: {<<: *x, target: Mek}")
    assert (panel.reagents["Y"].targets, panel.reagents["Y"].effect) == (("Mek",), "abundance")


def test_columns_prefer_exact_then_compensated():
    panel = Panel.from_mapping({"variables": {"a": None, "A": None, "Erk": ["p-ERK"], "PIP2": None}})
    headings = ["A", "Ax488-A :: p-ERK", "Comp-Ax488-A :: p-ERK", "pip2"]
    assert panel.columns(headings) == {"A": "A", "Erk": "Comp-Ax488-A :: p-ERK", "PIP2": "pip2"}
    with pytest.raises(InputError, match="could both be 'Erk'"):
        panel.columns(["Erk", "p-ERK"])


PARTLY_MEASURED = """\
  LY: {target: PI3K, effect: activity, dose: [1], cost: 2}
  dual: {target: [Mek, PI3K], effect: abundance}
  EGF: {effect: mechanism, dose: [1, 10]}
  PI3K: {target: PI3K, effect: activity}
unmeasured: [PI3K]
assay: {stimulus: serum}
design: {focus: [PI3K, Raf, PI3K -> Mek, Raf -> Mek]}
prior:
  required: [Raf -> PI3K, Raf -> Mek]
  forbidden: [PI3K -> Raf]
  network: [EGF -> PI3K, EGF -> Raf, EGF@10 -> NO, serum -> Raf, PI3K -> Mek, Mek -> NO]
"""


def test_a_prior_edge_from_a_reagent_is_a_suspected_target(load):
    panel = load(BASE + PARTLY_MEASURED)
    assert panel.suspected_edges == (("PI3K", "Mek"), ("Mek", "NO"))
    assert panel.suspected_targets("EGF@1") == ("PI3K", "Raf")
    assert panel.suspected_targets("EGF@10") == ("PI3K", "Raf", "NO")
    assert panel.suspected_targets("PI3K") == panel.suspected_targets("PMA") == ()
    assert Panel.model_validate_json(panel.model_dump_json()) == panel


def test_the_measured_view_is_a_valid_panel_without_unmeasured_nodes(load):
    panel = load(BASE + PARTLY_MEASURED)
    view = panel.measured_view()
    assert view.nodes == panel.variables
    assert {name: r.targets for name, r in view.reagents.items() if r.effect != "mechanism"} == {
        "U0126": ("Mek",),
        "PMA": ("Raf",),
    }
    assert (view.reagents["dual"].targets, view.reagents["LY@1"].cost) == ((), 2)
    assert (view.prior.required, view.prior.forbidden) == ((("Raf", "Mek"),), ())
    assert view.prior.network == (("EGF", "Raf"), ("EGF@10", "NO"), ("serum", "Raf"), ("Mek", "NO"))
    assert view.design.focus == ("Raf", ("Raf", "Mek"))
    assert Panel.model_validate_json(view.model_dump_json()) == view
    assert view.measured_view() is view


@pytest.mark.parametrize(("written", "times"), [("[20, 0, 2.5]", (0, 2.5, 20)), ("30", (30,))])
def test_times_are_a_list_or_one_number(load, written, times):
    assert load(f"{BASE}assay: {{times: {written}}}").times == times


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("assay: {times: [5, 5.0]}", "line 5, assay.times: '5' is listed twice"),
        ("assay: {times: [-5, 5]}", "line 5, assay.times: -5 is negative"),
        ("assay: {times: [0]}", "Add later times"),
        ("assay: {times: [5 min]}", "with no unit"),
        ("assay:\n  times: 0, 5", "no list of numbers"),
        ("assay: {times: [5]}\nreadout: discrete", "assay.times: .* discrete states"),
        ("assay: {times: [5]}\ndiscretise: 3", "remove `discretise`"),
        ("assay: {stimulus: {EGF: {target: [EGFR]}}}", "stimulus.EGF.target: 'EGFR' is not a variable"),
        (
            "  X: {effect: mechanism, compound: C}\n  Y: {effect: mechanism, compound: C, ligand: false}",
            "line 6, reagents.Y.ligand: only one of 'X' and 'Y'",
        ),
    ],
)
def test_faults_of_a_time_course_are_named(load, extra, message):
    with pytest.raises(InputError, match=message):
        load(BASE + extra)


def test_a_variable_is_called_time_only_without_times(load):
    assert load("variables: [Time]").variables == ("Time",)
    with pytest.raises(InputError, match="'Time' is the column of"):
        load("variables: [Time]\nassay: {times: [5]}")


def test_without_its_unmeasured_target_an_inhibitor_is_still_no_ligand(load):
    extra = "  X: {target: R, effect: activity}\nunmeasured: R\nassay: {stimulus: {EGF: {target: [R, Raf]}}}"
    view = load(BASE + extra).measured_view()
    assert (view.reagents["X"].is_ligand, view.assay.stimulus["EGF"].targets) == (False, ())
