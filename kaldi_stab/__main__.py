from kaldi_stab.cli.app import main

main()
