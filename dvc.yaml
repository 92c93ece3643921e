# DVC decides what is stale. A stale stage computes only what the cell store (.cells/) lacks.
#
# DVC cannot list what a stage reads: a few of a profile's settings, your files, installed code. So `check` runs
# every time, and writes a fingerprint of that for each stage. A stage reruns when its own fingerprint changes.
stages:
  check:
    cmd: sh flows/stage.sh check
    always_changed: true
    params:
      - profile
      - profiles.${profile}
    outs:
      - work/${profile}/check

  download:
    cmd: sh flows/stage.sh download
    deps:
      - flows/download.py
      - work/${profile}/check/download.json
    outs:
      - work/${profile}/download

  embed:
    cmd: sh flows/stage.sh embed
    deps:
      - flows/embed.py
      - work/${profile}/check/embed.json
      - work/${profile}/download
    outs:
      - work/${profile}/embed

  split:
    cmd: sh flows/stage.sh split
    deps:
      - flows/split.py
      - work/${profile}/check/split.json
      - work/${profile}/download
      - work/${profile}/embed
    outs:
      - work/${profile}/split

  task_bank:
    cmd: sh flows/stage.sh task_bank
    deps:
      - flows/task_bank.py
      - work/${profile}/check/task_bank.json
      - work/${profile}/download
      - work/${profile}/split
    outs:
      - work/${profile}/task_bank

  pretrain:
    cmd: sh flows/stage.sh pretrain
    deps:
      - flows/pretrain.py
      - work/${profile}/check/pretrain.json
      - work/${profile}/download
      - work/${profile}/split
    outs:
      - work/${profile}/pretrain

  meta_train:
    cmd: sh flows/stage.sh meta_train
    deps:
      - flows/meta_train.py
      - work/${profile}/check/meta_train.json
      - work/${profile}/download
      - work/${profile}/task_bank
      - work/${profile}/pretrain
    outs:
      - work/${profile}/meta_train

  analyse:
    cmd: sh flows/stage.sh analyse
    deps:
      - flows/analyse.py
      - work/${profile}/check/analyse.json
      - work/${profile}/meta_train
    outs:
      - reports/${profile}

  track:
    cmd: sh flows/stage.sh track
    always_changed: true
    deps:
      - reports/${profile}

metrics:
  - reports/${profile}/metrics.json

plots:
  - reports/${profile}/curves.csv:
      template: flows/curves.vega.json
      x: step
      y: value
