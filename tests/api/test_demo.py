import re
from pathlib import Path

from small_corpus import contents


def test_the_demo_labels_every_report_as_simulated_and_repeats_exactly(cli, tmp_path):
    ran = cli("demo", tmp_path / "demo")
    assert ran.code == 0 and "simulated" in ran.out.splitlines()[0]
    assert {"sim07-03", "sim21-01", "sim44-05"} <= set((tmp_path / "demo/audit/exclude.txt").read_text().split())
    first = contents(tmp_path)
    reports = [page for name, page in first.items() if name.endswith("report.html")]
    assert len(reports) == 9 and all(b"simulated corpus" in page for page in reports)
    links = [
        (Path(name).parent, link)
        for name, page in first.items()
        for link in re.findall(rb'href="(.*?report.html)"', page)
    ]
    assert len(links) == 8 * 10 and all((tmp_path / folder / link.decode()).is_file() for folder, link in links)
    assert cli("demo", "--nj=1", tmp_path / "demo").code == 0
    second = contents(tmp_path)
    assert [name for name in first | second if first.get(name) != second.get(name)] == []
