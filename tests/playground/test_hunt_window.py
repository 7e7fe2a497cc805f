"""Generating and hunting in the window."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from anyplay.app.generate_dialog import GenerateDialog
from anyplay.app.hunt_dialog import HuntDialog
from anyplay.app.results.charts import ChartCard
from support.driving import until
from support.qt import button, dialog, words


async def test_generating_opens_the_first_dialogue(open_window, library):
    window = open_window()
    window.library_actions.generate()
    form = dialog(GenerateDialog)
    form.tasks.tick(["recall", "code"])
    form.number.setValue(2)
    button(form, "Generate").click()
    await until(lambda: "Added 4 dialogues" in words(form))
    assert window.pane.session_id == library.session_ids(query="tag:generated")[0]
    form.close()


@pytest.mark.slow
async def test_a_hunt_is_stopped_goes_on_and_leads_to_its_failure(open_window, library):
    window = open_window(model="solver:2")
    window.library_actions.hunt()
    form = dialog(HuntDialog)
    form.tasks.tick(["count"])
    button(form, "Hunt").click()
    await until(lambda: form.bar.value() > 2)
    button(form, "Stop").click()
    button(form, "Hunt").click()
    await until(lambda: form.findings.failures.count() and "Nothing is left to try" in words(form))
    assert "counts up to 4." in words(form)
    assert [each.name for each in form.findChild(ChartCard).chart.plot.series] == ["Chance", "2"]
    form.findings.failures.setCurrentRow(0)
    QTest.keyClick(form.findings.failures, Qt.Key.Key_Return)
    assert [window.pane.session_id] == library.session_ids(query="tag:picked-for-failing")
    form.close()
