from tooltriage.cli import main

main()
