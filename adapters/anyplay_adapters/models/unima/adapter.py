"""`unima`: takes and gives all seven modalities, by conducting other models and tools."""

import asyncio
import importlib

from anyplay_adapters.models.unima.options import REQUIRED, ROLES, SWITCHES, Options
from anyplay_adapters.options import checked
from anyplay_adapters.protocol import Card, ModelError, Step
from anyplay_adapters.runtime.composite import Composite, CompositeRequest, Resources
from anyplay_adapters.runtime.worker_client import OnEvent
from anyplay_sessions.dialogue import MODES
from anyplay_sessions.parts import Modality


class UniMA(Composite):
    """The adapter of the UniMA agent. It hands each turn to an `Agent`."""

    option_names = Options.__struct_fields__

    def describe(self) -> Card:
        options = checked(self.options, Options).filled()
        if empty := [role for role in REQUIRED if not getattr(options, role)]:
            raise ModelError(f"UniMA cannot do without a `{empty[0]}`. Name a model, or remove that line.")
        about = f"Anyplay's own implementation of the UniMA agent, on its {options.profile.upper()} profile."
        everything = tuple(modality.value for modality in Modality)
        # Other members make another contestant, also where the profile chose them.
        return Card(about, everything, everything, MODES, revision=" ".join(self.members().values()))

    def members(self) -> dict[str, str]:
        options = checked(self.options, Options).filled()
        return {role: name for role in ROLES if (name := getattr(options, role))}

    async def play(self, job: CompositeRequest, resources: Resources, emit: OnEvent) -> None:
        options = checked(self.options, Options).filled()
        lines = [f"{role}: {name}" for role, name in self.members().items()]
        lines += [f"{switch}: off" for switch in SWITCHES if not getattr(options, switch)]
        await emit(Step(f"UniMA on the {options.profile.upper()} profile", "\n".join(lines)))
        # The tools take a second to import, which the window must not feel.
        agent = await asyncio.to_thread(importlib.import_module, "anyplay_adapters.models.unima.agent")
        await agent.Agent(job, resources, options, emit).run()
