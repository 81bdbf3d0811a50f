groups += {'fft': files()}
