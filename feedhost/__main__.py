from feedhost.cli import main

main()
