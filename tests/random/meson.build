suites += {'random': {'sources': files(
  'data.c', 'form.c', 'model.c', 'player.c', 'program.c', 'random.c', 'region.c', 'tasks.c')}}
