import json
import re
from collections import Counter

import pytest

from anyplay.scoring.metrics import choice, coherence, structure
from anyplay_sessions.parts import Modality


def test_multiple_choice_matches_the_official_scorer(shared):
    rows = (shared / "data/imug/mcq_cases.jsonl").read_text(encoding="utf-8").split("\n")
    cases = [json.loads(row) for row in rows if row.strip()]
    assert cases
    for case in cases:
        ours = {
            "official_score": choice.score(case["response"], case["answer"]),
            "official_format_weight": choice.format_weight(case["response"]),
            "official_response_letters": "".join(sorted(choice.official_letters(case["response"]))),
            "official_answer_letters": "".join(sorted(choice.official_letters(case["answer"]))),
        }
        assert case | ours == case


def counts(cell):
    """Reads a cell such as "2 images, audio"."""
    found = Counter()
    for number, word in re.findall(r"(?:(\d+) )?(image|audio|video|document|code|3d)", cell.lower()):
        found[Modality(word)] += int(number or 1)
    return found


def test_structure_scores_match_the_worked_cases(shared):
    notes = (shared / "spec/unim.md").read_text(encoding="utf-8")
    table = notes.partition("| Reference | Response | StS | LeS |")[2].partition("\n\n")[0]
    cases = re.findall(r"^\|(.+)\|(.+)\| ([\d.]+) \| ([\d.]+) \|$", table, re.MULTILINE)
    assert cases
    for reference, response, strict, lenient in cases:
        pair = counts(reference), counts(response)
        assert (structure.strict(*pair), structure.lenient(*pair)) == (float(strict), float(lenient))


def test_the_papers_consistent_ics_rows_reproduce(shared):
    lines = (shared / "spec/unim.md").read_text(encoding="utf-8").partition("| Field, model |")[2].splitlines()
    rows = [cells[7:10] for line in lines if len(cells := line.split("|")) == 12 and "✓" in cells[9]]
    assert rows
    for hc, sh, printed in rows:
        assert coherence.ics(float(hc), float(sh)) == pytest.approx(float(printed.strip(" ✓")), abs=0.1)
