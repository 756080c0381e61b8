from chargebook.cli import main

main()
