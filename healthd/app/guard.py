"""One scope under guard: its findings, the proposals for them, and its report."""

from collections.abc import Sequence
from pathlib import Path

from healthd.app.report_handlers import handle_report
from healthd.app.reporting import build_report
from healthd.app.whereabouts import Whereabouts
from healthd.checks import all_checks
from healthd.checks.runner import CheckRunner
from healthd.errors import HealthdError
from healthd.model import Damage, Finding, Proposal
from healthd.model.report import Action, Report
from healthd.recovery.planning import Plan, make_plans
from healthd.recovery.policy import REPORT, Verdict, decide
from healthd.remedies import remedy_names
from healthd.settings import Settings, load_settings
from healthd.store import Store
from healthd.system import places, progress
from healthd.workspace.excludes import UNHIDE, exclude_ahead, exclude_stand_ins
from healthd.workspace.scope import Scope
from healthd.workspace.verdicts import take_answered


class Guard:
    def __init__(self, store: Store, root: Path | None, *, lenient: bool = False) -> None:
        """`root` is None for the user's home. Bad settings raise HealthdError, unless `lenient`."""
        self.whereabouts = Whereabouts(store, root)
        self.scope = Scope(root or Path(places.user_home()), store, Settings.defaults(), is_home=root is None)
        self.runner = CheckRunner(self.scope)
        self._plans: dict[Finding, Plan] = {}
        self.scope.has_settings = False
        self.load_settings()
        if not self.scope.has_settings and not lenient:
            raise HealthdError("bad_settings", self.scope.settings_problem)

    def load_settings(self) -> None:
        """If they are bad, the earlier ones stay."""
        scope = self.scope
        try:
            settings = load_settings(None if scope.is_home else scope.root, _unknown_name)
            scope.settings, scope.settings_problem, scope.has_settings = settings, "", True
        except HealthdError as error:
            scope.settings_problem = str(error)

    def examine(self, *, slow: bool = True) -> None:
        self.scope.store.db.refresh()
        self.whereabouts.note()
        with progress.doing(f"Checking {self.scope.root}"):
            self.runner.survey()
            checks = self.runner.checks()
            self.runner.run(check for check in checks if not check.slow or (slow and not check.after_change))
            if slow:
                self.follow_up()

    def follow_up(self) -> None:
        """Run the slow checks that go by what was found in the files. What an agent answers changes that in turn."""
        for check in self.runner.checks():
            if check.slow and check.after_change:
                self.runner.run([check])
                self.runner.run_on(take_answered(self.scope))

    def plans(self, findings: Sequence[Finding] | None = None) -> list[Plan]:
        """For these findings, or for all. A plan is kept until its check runs again and makes a new finding."""
        everything = self.runner.findings()
        wanted = everything if findings is None else findings
        known = self._plans
        plans = {finding: known[finding] for finding in everything if finding in known}
        new = make_plans(self.scope, [finding for finding in wanted if finding not in plans], everything)
        plans.update((plan.finding, plan) for plan in new)
        self._plans = plans
        return [plans[finding] for finding in wanted]

    def keep_stand_ins_out_of_git(self) -> None:
        findings = self.runner.findings()
        stand_ins = [one.path for one in findings if one.path and one.code.kind == Damage.STAND_IN]
        if decide(self.scope, Proposal(UNHIDE, ""), REPORT).verdict is Verdict.APPLY:
            exclude_stand_ins(self.scope, stand_ins)
        else:
            for path in stand_ins:
                exclude_ahead(self.scope, path)

    def report(self, actions: Sequence[Action] = ()) -> Report:
        # Before the findings, so that a check which ends meanwhile is not taken for one that found nothing.
        areas, unchecked = self.runner.coverage()
        return build_report(self.scope, self.plans(), areas, actions, unchecked)

    def publish(self, actions: Sequence[Action] = ()) -> Report:
        """The report, after every handler has heard it."""
        report = self.report(actions)
        self.whereabouts.note()
        handle_report(self.scope, report)
        return report


def _unknown_name(settings: Settings) -> str:
    """A misspelt `never` would otherwise leave the remedy on, in silence."""
    checks = {name for check in all_checks() for name in (check.name, check.area)} if settings.checks else set()
    remedies = set(remedy_names()) if settings.remedies else set()
    for table, names, known in (("checks", settings.checks, checks), ("remedies", settings.remedies, remedies)):
        if unknown := sorted(names.keys() - known):
            return f"it names {table}.{unknown[0]}, but there are only: {', '.join(sorted(known))}"
    return ""
