# Each of these suites is linked once more, as NAME_mutants, with the faults of mutants.c.
mutated_suites = ['random', 'control_random', 'optimiser_random']
mutant_sources = files('mutants.c')

mutant_link_args = []
foreach line : fs.read('mutants.c').split('\n')
  if line.startswith('WRAP(')
    mutant_link_args += '-Wl,--wrap=' + line.split(',')[1].strip()
  endif
endforeach
