task: small_models
dataset_path: json
dataset_kwargs:
  data_files:
    test: questions.jsonl.gz
test_split: test
output_type: multiple_choice
doc_to_text: question
doc_to_choice: options
doc_to_target: "{{'ABCD'.index(gold)}}"
metric_list:
  - metric: acc
metadata:
  version: 1
