"""From a harness to bitcode and a script for Galois's SAW, and from SAW's output to an answer."""
