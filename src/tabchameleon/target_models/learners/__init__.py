"""The learners of the second paper. Those that both papers share are in `tabchameleon.learners`."""
