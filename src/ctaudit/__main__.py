from ctaudit.cli import main

main()
