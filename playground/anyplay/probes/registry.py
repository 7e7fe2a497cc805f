"""The probes, by name."""

from anyplay.probes import coherence, ureason, xmodbench

PROBES = {probe.name: probe for probe in (xmodbench.XModBench, ureason.UReason, coherence.Coherence)}
