"""What each request does, whether it came over MQTT or from the web page."""

from collections.abc import Callable
from functools import singledispatchmethod
from typing import Any

from pulsegate.errors import Refused
from pulsegate.gateway import api
from pulsegate.gateway.fleet import Fleet
from pulsegate.gateway.job_results import sealed_part
from pulsegate.gateway.jobs import JobRunner
from pulsegate.gateway.requests import OPERATOR_KEY, derived_device_key, result_vault
from pulsegate.gateway.windows import WINDOW_S, Window
from pulsegate.store import Store
from pulsegate.store.devices import Device, Standing, new_device_id


class Handlers:
    """Each runs under the gateway's lock, and one that changes anything inside a transaction."""

    def __init__(
        self,
        store: Store,
        fleet: Fleet,
        jobs: JobRunner,
        buckets: str,
        health: Callable[[], api.Health],
    ) -> None:
        self._store = store
        self._fleet = fleet
        self._jobs = jobs
        self._buckets = buckets
        self._health = health

    def device_states(self, standings: list[Standing]) -> list[api.DeviceState]:
        names = self._store.people.names_on([standing.id for standing in standings])
        return [self._state(standing, names[standing.id]) for standing in standings]

    def people(self, names: list[str]) -> list[api.Person]:
        devices, problems = self._store.people.devices_of(names), self._store.people.problems(names)
        return [
            api.Person(person=name, devices=devices[name], must_enroll_again=problems.get(name))
            for name in names
        ]

    @singledispatchmethod
    def perform(self, request: api.Request[Any]) -> api.Message:
        raise Refused("unknown_action")

    @perform.register
    def _add_device(self, request: api.AddDevice) -> api.NewDevice:
        device_id = new_device_id()
        key = derived_device_key(self._store.keys.signing_key(OPERATOR_KEY), device_id)
        self._store.devices.adopt(Device(device_id, request.test, key), request.label or "")
        return api.NewDevice(device=device_id, test=request.test)

    @perform.register
    def _list_devices(self, request: api.ListDevices) -> api.Devices:
        page = self._store.devices.page(request.after, request.limit)
        following = page[-1].id if len(page) == request.limit else None
        return api.Devices(devices=self.device_states(page), next=following)

    @perform.register
    def _label_device(self, request: api.LabelDevice) -> api.Done:
        self._store.devices.set_label(request.device, request.label)
        return api.Done()

    @perform.register
    def _revoke_device(self, request: api.RevokeDevice) -> api.Done:
        if board := self._fleet.boards.get(request.device):
            board.is_stale = True  # even if the commit then fails
        self._store.devices.revoke(request.device)
        return api.Done()

    @perform.register
    def _open_window(self, request: api.OpenWindow) -> api.Window:
        board, action = self._fleet.online_board(request.device), request.action
        board.refresh()
        board.check_window(action, request.person)
        person_id = board.roster.ids.get(request.person, "")
        self._store.audit.record("open_window", person_id, request.device, action)
        force = isinstance(request, api.Extend) and request.force
        window = Window(action, request.person, self._store.database.actor, force)

        def open_it() -> None:
            board.window = window
            self._fleet.instruct(board)

        self._store.database.after_commit(open_it)
        return api.Window(person=request.person, device=request.device, window_s=WINDOW_S[action])

    @perform.register
    def _cancel(self, request: api.Cancel) -> api.Done:
        self._store.devices.standing(request.device)
        if board := self._fleet.boards.get(request.device):
            board.close_window("cancelled")
            self._fleet.instruct(board)
        return api.Done()

    @perform.register
    def _list_people(self, request: api.ListPeople) -> api.People:
        names = self._store.people.names(request.after, request.limit)
        return api.People(
            people=self.people(names), next=names[-1] if len(names) == request.limit else None
        )

    @perform.register
    def _undo(self, request: api.Undo) -> api.Sittings:
        sittings = self._store.people.undo(request.person).sittings
        return api.Sittings(person=request.person, sittings=len(sittings))

    @perform.register
    def _erase(self, request: api.Erase) -> api.Done:
        for board in self._fleet.boards.values():
            board.is_stale |= request.person in board.roster.ids  # even if the commit then fails
        self._store.people.erase(request.person)
        return api.Done()

    @perform.register
    def _assign(self, request: api.Assign) -> api.Done:
        self._store.people.require_distinct(request.person, request.device)
        self._store.people.assign(request.person, request.device)
        return api.Done()

    @perform.register
    def _unassign(self, request: api.Unassign) -> api.Done:
        self._store.people.unassign(request.person, request.device)
        return api.Done()

    @perform.register
    def _set_policy(self, request: api.SetPolicy) -> api.Done:
        if not (request.policy or request.device):
            raise Refused("bad_request", "give a policy, a device or both")
        self._store.devices.set_policy(request.device, request.policy)
        return api.Done()

    @perform.register
    def _give_consent(self, request: api.GiveConsent) -> api.Pseudonym:
        person_id = self._store.people.enrolled(request.person).id
        gateways = sorted({self._store.gateway_id, *request.gateways})
        given = self._store.consents.give(
            person_id, gateways, request.heart_rates, request.pseudonym
        )
        return api.Pseudonym(pseudonym=given.pseudonym)

    @perform.register
    def _withdraw(self, request: api.Withdraw) -> api.Done:
        self._store.consents.withdraw(self._store.people.enrolled(request.person).id)
        return api.Done()

    @perform.register
    def _submit_job(self, request: api.SubmitJob) -> api.JobState:
        arguments = request.model_dump(exclude_none=True)
        self._jobs.check_paths(arguments)
        job = self._store.jobs.add(request.action, arguments.get("model", ""), arguments)
        self._store.database.after_commit(self._jobs.wake)
        return self._jobs.state(job)

    @perform.register
    def _get_job(self, request: api.GetJob) -> api.JobState:
        return self._jobs.state(self._store.jobs.get(request.job))

    @perform.register
    def _list_jobs(self, request: api.ListJobs) -> api.Jobs:
        return api.Jobs(jobs=list(map(self._jobs.state, self._store.jobs.newest(request.limit))))

    @perform.register
    def _cancel_job(self, request: api.CancelJob) -> api.JobState:
        outcome = {"error": "the job was cancelled", "code": "job_failed"}
        if self._store.jobs.move(request.job, "cancelled", outcome):
            self._store.audit.record("cancel_job", detail=request.job)
            self._store.database.after_commit(self._jobs.wake)
        return self._jobs.state(self._store.jobs.get(request.job))

    @perform.register
    def _get_job_result(self, request: api.GetJobResult) -> api.ResultPart:
        vault = result_vault(self._store.keys.signing_key(OPERATOR_KEY))
        return sealed_part(self._store.jobs.packed_outcome(request.job), request, vault)

    @perform.register
    def _get_health(self, request: api.GetHealth) -> api.Health:
        return self._health()

    def _state(self, standing: Standing, people: list[str]) -> api.DeviceState:
        board = self._fleet.boards.get(standing.id)
        online = board.online if board else False if standing.id[0] in self._buckets else None
        return api.DeviceState(
            device=standing.id,
            label=standing.label,
            test=standing.test,
            policy=standing.policy,
            revoked=standing.revoked,
            people=people,
            online=online,
            wearer=board.activity.wearer if board else None,
            attention=board.activity.attention if board and not standing.revoked else None,
        )
