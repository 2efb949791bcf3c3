"""Compare our PART with Weka's on the same SVM scores: part_weka.py CORPUS [WEKA_JAR]."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from sitesieve_train.corpus import read_corpus
from sitesieve_train.curves import measure_point
from sitesieve_train.estimator import fit_gate
from sitesieve_train.fit import TrainingOptions
from sitesieve_train.paper import PAPER_COST, paper_svm
from sitesieve_train.part import PartClassifier
from sitesieve_train.progress import bars
from sitesieve_train.split import split

PART = "weka.classifiers.rules.PART"
WITH_COST = "weka.classifiers.meta.CostSensitiveClassifier"


def write_arff(file, scores, right):
    lines = ["@relation scores", *(f"@attribute s{n} numeric" for n in range(scores.shape[1]))]
    lines += ["@attribute right {0,1}", "@data"]
    lines += [",".join(map(str, [*row, int(ok)])) for row, ok in zip(scores, right, strict=True)]
    file.write_text("\n".join(lines))


def weka(jar, folder, cost):
    """Weka's number of rules, and whether it accepts each test row."""
    learner = [WITH_COST, "-cost-matrix", f"[0 {cost}; 1 0]", "-W", PART] if cost else [PART]
    java, model, test = ["java", "-cp", jar], folder / "part.model", folder / "test.arff"
    train = [*java, learner[0], "-t", folder / "train.arff", "-T", test, "-d", model, *learner[1:]]
    rules = re.search(r"Number of Rules\s*:\s*(\d+)", subprocess.check_output(train, text=True))
    apply = [*java, learner[0], "-l", model, "-T", test, "-p", "0"]
    labels = re.findall(r"\d:[01]\s+\d:([01])", subprocess.check_output(apply, text=True))
    return int(rules[1]), np.array(labels) == "1"


def main(corpus, jar="/usr/share/java/weka.jar"):
    train, test = split(read_corpus([Path(corpus)]), seed=0)
    gated, _, scores = paper_svm(train, test, TrainingOptions(jobs=1), bars)
    right = gated.classes_[scores.argmax(axis=1)] == [example.category for example in test]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_arff(folder / "train.arff", gated.scores_, gated.right_)
        write_arff(folder / "test.arff", scores, right)
        for cost in (None, PAPER_COST):
            part = fit_gate(PartClassifier(), gated.scores_, gated.right_, cost, None)
            results = {
                "ours": (len(part.rules_), part.predict(scores)),
                "Weka": weka(jar, folder, cost),
            }
            agreement = np.mean(results["ours"][1] == results["Weka"][1])
            print(f"cost {cost or 1:g}: the same decision on {agreement:.2%} of {len(test)} sites")
            for learner, (rules, accepted) in results.items():
                coverage, accuracy = measure_point(accepted, right)
                print(
                    f"  {learner}: {rules} rules, coverage {coverage:.2%}, accuracy {accuracy:.2%}"
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
