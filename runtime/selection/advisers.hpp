#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "db/records.hpp"
#include "generator/cost/predictor.hpp"

namespace vktune {

/// A cost model that a device may go by.
struct Adviser {
  DeviceIdentity device;  // that it was made on
  bool is_own = false;    // of this model of device, and not of a similar one
  bool is_outdated = false;
  Predictor predictor;
};

/// The cost models for one device. Each is read when its subject first comes up. Threads may share it.
/// The library must outlive it.
class Advisers {
 public:
  Advisers(const TemplateLibrary& library, DeviceInfo device, const TuningData& data);

  /// Of a problem with no fused formula. Where no stored model has its subject, the winners make a small one.
  void add_winner(const Problem& problem, const Winner& winner);

  /// Whether that is this model of device, or one whose limits and ceilings agree with its own.
  bool may_learn_from(const DeviceIdentity& other) const;

  /// Asks the subject's, the best first, until one is accepted. Null if none is.
  const Adviser* find(const Subject& subject, const std::function<bool(const Adviser&)>& accept) const;

 private:
  struct Rack {
    std::once_flag reading;
    std::vector<Adviser> advisers;
  };

  struct Shelf {
    std::vector<StoredModel> models;
    std::vector<Winner> winners;
    Rack own;
    Rack similar;  // it takes milliseconds to read, and mostly an own model answers
  };

  std::vector<Adviser> read(const Shelf& shelf, bool is_own) const;
  std::optional<Adviser> learn_from_winners(const Shelf& shelf, bool is_own) const;

  const TemplateLibrary* library_;
  DeviceInfo device_;
  std::vector<DeviceIdentity::Key> alike_;
  mutable std::map<Subject, Shelf> shelves_;
};

}  // namespace vktune
