# DVC decides what is stale. A stale stage computes only what the cell store (.cells/) lacks.
vars:
  - python: python

stages:
  check:
    cmd: ${python} -m flows.check
    always_changed: true
    outs:
      - work/${profile}/check

  download:
    cmd: ${python} -m flows.download
    params:
      - profile
      - profiles.${profile}
    deps:
      - flows
      - tasks
      - work/${profile}/check
    outs:
      - work/${profile}/download

  embed:
    cmd: ${python} -m flows.embed
    params:
      - profile
      - profiles.${profile}
    deps:
      - flows
      - tasks
      - work/${profile}/check
      - work/${profile}/download
    outs:
      - work/${profile}/embed

  split:
    cmd: ${python} -m flows.split
    params:
      - profile
      - profiles.${profile}
    deps:
      - flows
      - tasks
      - work/${profile}/check
      - work/${profile}/download
      - work/${profile}/embed
    outs:
      - work/${profile}/split

  task_bank:
    cmd: ${python} -m flows.task_bank
    params:
      - profile
      - profiles.${profile}
    deps:
      - flows
      - tasks
      - work/${profile}/check
      - work/${profile}/download
      - work/${profile}/split
    outs:
      - work/${profile}/task_bank

  pretrain:
    cmd: ${python} -m flows.pretrain
    params:
      - profile
      - profiles.${profile}
    deps:
      - flows
      - tasks
      - work/${profile}/check
      - work/${profile}/download
      - work/${profile}/split
    outs:
      - work/${profile}/pretrain

  meta_train:
    cmd: ${python} -m flows.meta_train
    params:
      - profile
      - profiles.${profile}
    deps:
      - flows
      - tasks
      - work/${profile}/check
      - work/${profile}/download
      - work/${profile}/task_bank
      - work/${profile}/pretrain
    outs:
      - work/${profile}/meta_train

  analyse:
    cmd: ${python} -m flows.analyse
    params:
      - profile
      - profiles.${profile}
    deps:
      - flows
      - tasks
      - work/${profile}/check
      - work/${profile}/meta_train
    outs:
      - reports/${profile}

  track:
    cmd: ${python} -m flows.track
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
