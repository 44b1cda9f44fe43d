from thoughtgraph.cli.main import main

main()
