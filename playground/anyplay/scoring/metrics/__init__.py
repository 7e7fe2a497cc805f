"""Anyplay's own metrics, which are registered as any other package's are."""

from anyplay.scoring.metrics import choice, coherence, correctness, drift, grid, points, quality, structure

BUILT_IN = (
    structure.StrictStructure,
    structure.LenientStructure,
    choice.Choice,
    choice.MultipleChoice,
    choice.CorrectedChoice,
    correctness.SemanticCorrectness,
    quality.GenerationQuality,
    correctness.SemanticQuality,
    coherence.HolisticCoherence,
    coherence.StylisticHarmony,
    coherence.InterleavedCoherence,
    points.EvaluationPoints,
    grid.Grid,
    grid.CorrectedGrid,
    drift.Drift,
)
