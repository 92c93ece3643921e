# `make serve` registers these. With `pull: null`, workers run in this very folder.
name: tabchameleon
pull: null

deployments:
  - name: cpu
    entrypoint: flows/pipeline.py:pipeline
    parameters: {profile: quick, pools: [gpu]}
    concurrency_limit: 1  # DVC allows one run at a time in a folder
    work_pool: {name: cpu}

  - name: cpu
    entrypoint: flows/cells.py:cells
    tags: [cpu]
    work_pool: {name: cpu}

  - name: gpu
    entrypoint: flows/cells.py:cells
    tags: [gpu]
    work_pool: {name: gpu}

  - name: gpu
    entrypoint: flows/cells.py:device
    tags: [gpu]
    work_pool: {name: gpu}
