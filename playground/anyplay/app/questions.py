"""Yes-or-no questions to the user that a coroutine can await."""

import asyncio

from PySide6.QtWidgets import QMessageBox, QWidget

from anyplay_widgets.common.controls import message_box

_YES, _NO = QMessageBox.StandardButton.Yes, QMessageBox.StandardButton.No


async def ask(near: QWidget, title: str, question: str) -> bool:
    answer: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
    box = message_box(near, title, question)
    box.setStandardButtons(_YES | _NO)
    box.setDefaultButton(_NO)  # the user may be typing
    box.finished.connect(lambda choice: None if answer.done() else answer.set_result(choice == _YES))
    box.open()
    try:
        return await answer
    except asyncio.CancelledError:
        box.close()
        raise
