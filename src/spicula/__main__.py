from spicula.cli import main

main()
