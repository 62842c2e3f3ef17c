# The disk cache. These call the engine's private functions, as the unit tests do.
folder_sources = files('folder.c')

suites += {
  'disk_store': {'sources': files('store.c') + folder_sources, 'on': ['sim']},
  'disk_settings': {'sources': files('settings.c') + folder_sources, 'on': ['sim']},
  'disk_writers': {'sources': files('writers.c') + folder_sources, 'on': ['sim'],
                   'dependencies': declare_dependency(link_args: '-Wl,--wrap=write')},
}
