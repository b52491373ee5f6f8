from azero.cli import program

program()
