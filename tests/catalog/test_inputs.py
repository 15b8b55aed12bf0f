import subprocess
import sys

import pytest

from gbench.errors import GbenchError
from gbench_lab.studies.catalog.params import CatalogParams, load_params
from gbench_lab.studies.catalog.requests import read_requests


def test_the_bundled_file_states_the_defaults():
    assert load_params().model_dump() == CatalogParams().model_dump()
    assert load_params(runs=5).runs == 5


def test_parameters_load_without_the_heavy_libraries():
    code = (
        "import sys, gbench_lab.studies.catalog.params as c; c.load_params(); print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"numpy", "pandas", "mcp"} & set(loaded.stdout.split())


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("size: [12]", "did you mean 'sizes'"),
        ("sizes: [5000]", "3072"),
        ("requests: gone.csv", "gone.csv does not exist"),
        ("tools: gone.json", "gone.json is neither a file nor one of the conditions"),
        ("tools: [p.yaml, b.json]", "b.json is neither a file"),
        ("tools: []", "tools: give files"),
        ("tools: {server: .mcp.json}", "did you mean 'servers'"),
        ("tools: {study: mine.yaml}", "tools.condition: Field required"),
        ("tools: a\nconditions: {a: {url: x, fronts_catalog: true}}", "without `tools:`"),
        ("conditions: {direct: {url: x}}", "name of a mode"),
        ("conditions: {a: {url: x, search: {}}}", "fronts_catalog: true"),
        ("conditions: {a: {lab: raw, fronts_catalog: true}}", "url or command"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, says):
    (tmp_path / "p.yaml").write_text(f"kind: catalog\n{text}\n")
    with pytest.raises(GbenchError, match=says):
        load_params(tmp_path / "p.yaml")


@pytest.mark.parametrize("name", ["runs", "conditions", "requests"])
def test_a_parameter_of_the_wrong_type_is_named(name):
    with pytest.raises(GbenchError, match=name):
        load_params(**{name: 1.5})


def test_requests_are_found_from_the_notebooks_folder(tmp_path, monkeypatch):
    (tmp_path / "mine.csv").touch()
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path / "notebooks")
    assert load_params(requests="mine.csv").requests == tmp_path / "mine.csv"


def test_the_bundled_requests_are_split_in_half():
    dev, held_out = read_requests(split="dev"), read_requests()
    assert len(dev) == len(held_out) >= 100
    assert not {r.text.lower() for r in dev} & {r.text.lower() for r in held_out}


def test_own_requests_as_a_spreadsheet_saves_them(tmp_path):
    text = 'Tool;Request;Notes\r\n CI_Deploy ;"ship it;\r\nnow, café";\r\n'
    (tmp_path / "mine.csv").write_text(text, encoding="utf-8-sig", newline="")
    (tmp_path / "p.yaml").write_text("kind: catalog\nrequests: mine.csv\nsizes: [12]\n")
    params = load_params(tmp_path / "p.yaml")
    [request] = read_requests(params.requests)
    assert (request.text, request.needs[0][0].name) == ("ship it; now, café", "ci_deploy")
    assert params.sizes == [12, 192]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("request,tool\nship it,ci_deplo\n", "did you mean 'ci_deploy'"),
        ("request,tool\n,ci_deploy\n", "1 to 2,000 characters"),
        ("request,tool,split\nship it,ci_deploy,test\n", "dev or held_out"),
        ("request,tool,split\nship it,ci_deploy,dev\n", "no held_out requests"),
        ("text,tool\nship it,ci_deploy\n", "no column request"),
        ("request,tool\nship it,ci_deploy;ci_deplo\n", "line 2.*has 'ci_deplo'.*mean 'ci_deploy'"),
        ("request,tool\nship it,;\n", "must name a tool"),
        ("request,tool\nship it,my_own\n", "give your own as `tools:`"),
        ("request,tool\n" + "ship it,ci_deploy\n" * 5_001, "limit of 5,000"),
        ("request,tool\nship it,ci_deploy git_blame_file\n", "put ; between tools"),
        ("request,tool\na,ci_deplo\nb,ci_deploy\nc,\n", "line 2.*\n.*line 4.*must name a tool"),
        ("request,tool\n" + "a,gone\n" * 99, "line 31.*\nAny later rows were not checked"),
    ],
    ids=range(12),
)
def test_a_fault_in_the_requests_is_named(tmp_path, text, says):
    (tmp_path / "mine.csv").write_text(text)
    with pytest.raises(GbenchError, match=says):
        read_requests(tmp_path / "mine.csv")


def test_commas_part_tools_too(tmp_path):
    (tmp_path / "mine.csv").write_text('request,tool\nship it,"ci_deploy, git_blame_file"\n')
    [request] = read_requests(tmp_path / "mine.csv")
    assert [tool.name for [tool] in request.needs] == ["ci_deploy", "git_blame_file"]
