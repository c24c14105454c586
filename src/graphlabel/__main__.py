from graphlabel.cli.main import main

main()
