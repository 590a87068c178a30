// What the built-in analyses say of nodes and values, and analyses that are written in Python.
#include "Bindings.h"
#include "Conversions.h"

#include "onnxopt/Analysis/Intervals.h"
#include "onnxopt/Analysis/Liveness.h"

namespace onnxopt::python {
namespace {

/// The nodes and values in its result are lent for as long as the manager keeps it.
class PythonAnalysis final : public Analysis {
public:
  PythonAnalysis(StringRef name, SharedObject function, PassContext &context)
      : function(std::move(function)), access(std::make_shared<Access>(context, name)) {
    result = share((*this->function)(ModelHandle{access}));
  }
  ~PythonAnalysis() override { access->endLoan(); }

  void print(const Model &, llvm::raw_ostream &out) override {
    runCallback([&] { out << textOf(nb::str(*result)); });
  }

  const SharedObject function;
  SharedObject result;

private:
  AccessRef access;
};

AnalysisManager &analysesOf(const Access &access) {
  access.requireSameFiles();
  return access.session().analyses();
}

template <typename A> std::shared_ptr<A> analysisOf(const Access &access) {
  const CrashGuard guard;
  return analysesOf(access).get<A>();
}

/// Of one in C++, only the text.
nb::object resultOf(const std::shared_ptr<Analysis> &analysis, const Model &model) {
  if (const auto *own = dynamic_cast<const PythonAnalysis *>(analysis.get()))
    return *own->result;
  std::string text;
  llvm::raw_string_ostream out(text);
  analysis->print(model, out);
  return toPython(text);
}

nb::object runAnalysis(const ModelHandle &model, StringRef name, nb::handle function) {
  const auto analysis = analysesOf(*model.access).get(name, [&](AnalysisManager &) {
    return std::make_shared<PythonAnalysis>(name, share(nb::borrow(function)), model.access->session());
  });
  const auto *own = dynamic_cast<const PythonAnalysis *>(analysis.get());
  if (!own || !own->function->is(function))
    raise("two analyses are named " + quote(name));
  return *own->result;
}

nb::object analysisNamed(const ModelHandle &model, StringRef name) {
  const CrashGuard guard;
  const Registry::AnalysisEntry *entry =
      valueOrRaise(model.access->session().registry().analysisNamed({name.str(), ""}));
  return resultOf(analysesOf(*model.access).get(name, entry->compute), model.access->model());
}

nb::object costToPython(const Cost &cost) {
  auto amountOf = [](const Dim &dim) { return dim.isKnown() ? toPython(dim) : nb::none(); };
  return helper("_operators", "Cost")(amountOf(cost.multiplyAdds), amountOf(cost.bytesMoved));
}

} // namespace

Registry::AnalysisEntry analysisEntryOf(nb::handle definition) {
  const auto name = std::make_shared<std::string>(textOf(definition.attr("name")));
  const auto summary = std::make_shared<std::string>(textOf(definition.attr("summary")));
  auto compute = [name, summary, function = share(definition.attr("function"))](AnalysisManager &analyses) {
    std::shared_ptr<Analysis> analysis;
    Session *session = Session::running();
    ONNXOPT_REQUIRE(session && &session->model() == &analyses.model(),
                    "an analysis in Python runs only within a pass");
    runCallback([&] { analysis = std::make_shared<PythonAnalysis>(*name, function, *session); });
    return analysis;
  };
  return {{name->c_str(), summary->c_str()}, compute};
}

void bindAnalyses() {
  boundClass<NodeHandle>()
      .def_prop_ro("cost",
                   [](const NodeHandle &self) {
                     const CrashGuard guard;
                     return costToPython(analysisOf<Costs>(*self.access)->of(self.get()));
                   })
      .def_prop_ro("live_bytes", [](const NodeHandle &self) {
        return analysisOf<Liveness>(*self.access)->bytesLiveAt(self.get());
      });
  boundClass<ValueHandle>()
      .def_prop_ro("interval",
                   [](const ValueHandle &self) {
                     const CrashGuard guard;
                     const Interval interval = analysisOf<Intervals>(*self.access)->of(&self.get());
                     return nb::make_tuple(interval.low, interval.high);
                   })
      .def_prop_ro("last_reader", [](const ValueHandle &self) {
        return self.wrap(const_cast<Node *>(analysisOf<Liveness>(*self.access)->lastReaderOf(self.get())));
      });
  boundClass<GraphHandle>()
      .def_prop_ro("cost",
                   [](const GraphHandle &self) {
                     const CrashGuard guard;
                     return costToPython(analysisOf<Costs>(*self.access)->of(self.get()));
                   })
      .def_prop_ro("peak_bytes", [](const GraphHandle &self) {
        return analysisOf<Liveness>(*self.access)->peakOf(self.get()).bytes;
      });
  boundClass<ModelHandle>()
      .def("analysis", analysisNamed, nb::arg("name"))
      .def(
          "typical_size",
          [](const ModelHandle &self, nb::handle amount) {
            const auto size = analysisOf<TypicalSizes>(*self.access)->valueOf(toDim(amount).value_or(Dim()));
            return size ? nb::cast(*size) : nb::none();
          },
          nb::arg("amount").none())
      .def("_run_analysis", runAnalysis);
}

} // namespace onnxopt::python
