"""`python -m tabchameleon.pipeline STAGE`: the command of every stage in dvc.yaml."""

import os
import sys

from tabchameleon.study.lifetime import collect_garbage_rarely, end_with_parent

if __name__ == "__main__":
    collect_garbage_rarely()
    if "DVC_STAGE" in os.environ:
        # Before the slow imports, or a killed `dvc repro` could leave its stage writing beside the next run.
        end_with_parent()

    from tabchameleon.pipeline.errors import plain_errors
    from tabchameleon.pipeline.stages import run_stage

    with plain_errors():
        run_stage(" ".join(sys.argv[1:]))
