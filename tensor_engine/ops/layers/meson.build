groups += {
  'layers': files(
    'activations.cpp',
    'attention.cpp',
    'dropout.cpp',
    'embedding.cpp',
    'gates.cpp',
    'linear.cpp',
    'multi_head.cpp',
    'recurrent.cpp',
    'softmax.cpp',
  ),
}
