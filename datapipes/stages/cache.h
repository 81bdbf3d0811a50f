/// The stage that keeps samples, to spare their work the next time.
#pragma once

#include <functional>
#include <memory>

#include "datapipes/model/stage.h"
#include "datapipes/stages/sample_store.h"

namespace hr {

/// Keeps each sample, read and decoded, under a digest of its ticket. Errors are not kept. Throws
/// std::invalid_argument if the work that it would spare is random.
StagePtr cache_stage(StagePtr input, std::shared_ptr<const SampleStore> store);

/// If `ticket` starts at a cache, shows `edit` the ticket that it holds.
void edit_cached_ticket(Ticket& ticket, const std::function<void(Ticket&)>& edit);

}  // namespace hr
