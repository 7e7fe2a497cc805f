"""Each format's part of an export's README: how to score or load it."""

HTML = "Open `index.html` in a browser. It needs no network."
CSV = 'Open `scores.csv` in a spreadsheet, or with `pandas.read_csv("scores.csv")`. Scores run from 0 to 1.'
HF = """
`datasets.load_dataset(FOLDER)["test"]` opens it, and each `path` is relative to this folder.
`labels` is JSON. `reference_by` and `points_by` name the model that wrote those, if one did.
"""
IMUG = """
IMUG-Bench's scripts look for `data/` and `config/` beside their own folder. So copy `scripts/` of
https://github.com/ccccEsion/IMUG-Bench into this folder, and name a judge in `config/local_config.json`:
`{"judge": {"api_base_url": "…", "api_key": "…", "model": "…"}}`. Then, in this folder:

```sh
for file in data/by_model/*.jsonl; do
  for stage in resolve_dynamic_answers score_image score_grid score_mcq; do
    python scripts/auxiliary/$stage.py --strict --benchmark "$file" --models="$(basename "$file" .jsonl)"
  done
done
python scripts/auxiliary/summarize_results.py
anyplay import outputs
```

The last line puts the judge's scores on the runs that they came from, under the judge `imported`.
Each file in `data/by_model/` holds the turns that one model played. IMUG's own runner and client read the whole of
`data/benchmark.jsonl`. The runner then scores every turn that a model did not play as 0.

With the same verdicts, IMUG's `mean` is `mean_with_failures` in `anyplay report --json`: a failed or unsupported
reply counts as 0. It differs for the turns that are listed below, and in these ways:

- IMUG knows nothing of scores that you have overridden.
- It counts a turn once for each candidate that has it. Anyplay counts it once.
- Anyplay also counts rejected candidates, and turns of the current path that are in no candidate.
"""
UNIM = """
Each folder `DOMAIN/SUBDOMAIN/` holds `benchmark.jsonl`, a file of responses for each model, and their media.
`benchmark.captioned.jsonl` has the records with a reference answer, as the SC judge must read them.
Set `UNIM` to the `evaluation` folder of https://github.com/liyanlin06/UniM, set up its judge and captioners as its
READMEs say, and run this once in this folder:

```sh
for file in */*/*.jsonl; do
  folder=$(dirname "$file") name=${file%.jsonl}
  case $file in */benchmark.jsonl | */benchmark.captioned.jsonl) continue ;; esac
  python "$UNIM/response_structure_integrity/evaluate_rsi.py" \\
    -g "$folder/benchmark.jsonl" -m "$file" -e "$name.rsi.jsonl"
  python "$UNIM/semantic_correctness/evaluate_sc.py" --response-path "$file" \\
    --ground-truth-path "$folder/benchmark.captioned.jsonl" --assets-root "$folder"
  python "$UNIM/generate_quality/evaluate_gq.py" --input "$file" --output "$name.gq.jsonl"
  python "$UNIM/interleaved_coherence/evaluate_ics.py" -i "$file" -o "$name.ics.jsonl" -d .
done
anyplay import .
```

The last line puts the scores on the runs that they came from, under the judge `imported`.
A level s from 1 to 5 is (s - 1) / 4 in Anyplay. With the same verdicts, the numbers differ for the turns that are
listed below, and in these ways:

- StS and LeS score a missing response as an empty one. Anyplay leaves it out of the mean.
- They also score a record with nothing wanted, as one that wants text alone. Anyplay does not.
- GQ rates no plain text, and Anyplay averages the text in. Compare the two item by item.
- SC and ICS take code for a file's path, and so show their judge an error in its place.
"""
