from tabchameleon.cli import main

main()
