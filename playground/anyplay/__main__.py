from anyplay.cli.main import main

main()
