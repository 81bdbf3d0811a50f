/// What a kernel that was compiled for the host asks of the simulator.
#pragma once

struct HrSimIndex {
  unsigned x;
  unsigned y;
  unsigned z;
};

struct HrSimThread {
  HrSimIndex thread;
  HrSimIndex block;
  HrSimIndex threads;
  HrSimIndex blocks;

  /// In the block, and `rank % 32` in the warp.
  unsigned rank;

  /// What the lanes gave to the warp's last exchange. It is garbage for those not in `present`.
  unsigned present;
  const unsigned long* given;
};

#pragma GCC visibility push(default)
extern "C" {

extern HrSimThread hr_sim_thread;

/// Waits for the block. Returns how many of its threads passed true.
int hr_sim_barrier(bool vote);

/// Waits for the lanes of `mask`.
void hr_sim_exchange(unsigned mask, unsigned long value);
}
#pragma GCC visibility pop
