import { type Checkpoint, toHex } from '@/server/changes/token';
import { gap } from '@/server/sources/gap';
import { EventType } from './binlog/codes';
import type { EventReader } from './binlog/events';
import { viewOf } from './binlog/field-reader';
import { formatGtid } from './binlog/gtids';
import type { Transaction } from './binlog/transactions';
import {
  checkpointAt,
  encodeRestartHead,
  fileNumber,
  type Place,
  POSITION_BYTES,
  positionOf,
  writeCountPosition,
  writeOffsetPosition,
  writeRestart,
} from './positions';

/** Moves a place along the binlog, and stops where the binlog skips something. */
export class Tracker {
  /** Of the transaction that was passed last. */
  readonly position = Buffer.alloc(POSITION_BYTES);
  commitTimeUs = 0n;
  keptRestart: Buffer = Buffer.alloc(0);
  readonly #positionView = viewOf(this.position);
  readonly #place: Place;
  #fileNumber: number;
  #head: Buffer;
  #inStream = false;
  /** Tokens with the present head, to write over. */
  #kept?: Buffer;
  #restart?: Buffer;
  /** The position of the last boundary in the blocks. */
  readonly #recorded: Buffer;

  constructor(place: Place) {
    this.#place = place;
    this.#fileNumber = fileNumber(place.file);
    this.#head = encodeRestartHead(place);
    this.#recorded = Buffer.from(positionOf(place), 'hex');
  }

  get place(): Readonly<Place> {
    return this.#place;
  }

  get vacated(): string[] {
    return this.#place.vacated;
  }

  set vacated(tables: string[]) {
    this.#changeHead({ vacated: tables });
  }

  /** For an event between transactions. */
  passEvent(events: EventReader): void {
    const place = this.#place;
    if (events.fileCreated === 0) return;
    if (events.type === EventType.Format) this.#enterFile(events);
    if (place.gtids || events.offset > place.offset) place.offset = events.offset;
  }

  /** For a transaction's last event. */
  passTransaction({ gtid, commitTimeUs }: Transaction<unknown>, events: EventReader): void {
    const place = this.#place;
    if (!place.gtids) writeOffsetPosition(this.#positionView, this.#fileNumber, events.offset);
    else if (!gtid) throw gap('The server has stopped giving GTIDs to its transactions.');
    else if (place.gtids.add(gtid)) writeCountPosition(this.#positionView, place.gtids.count);
    else {
      throw gap(
        `The GTID ${formatGtid(gtid)} is out of order: the binlog was reset, or two MariaDB servers write in one gtid_domain_id.`,
      );
    }
    place.offset = events.offset;
    this.commitTimeUs = commitTimeUs;
  }

  /** Keeps the restart token of this place as `keptRestart`. */
  keepRestart(): void {
    this.keptRestart = this.#kept = writeRestart(this.#head, this.#place, this.#kept);
  }

  /** Returns the restart token for the Commit of the transaction that was passed last. */
  recordCommit(): Uint8Array {
    this.#recorded.set(this.position);
    return (this.#restart = writeRestart(this.#head, this.#place, this.#restart));
  }

  /** Whether the place is past the last boundary. */
  get hasMoved(): boolean {
    return positionOf(this.#place) > toHex(this.#recorded);
  }

  recordProgress(): Checkpoint {
    const checkpoint = checkpointAt(this.#place);
    this.#recorded.write(checkpoint.position, 'hex');
    return checkpoint;
  }

  #enterFile({ file, fileCreated, offset }: EventReader): void {
    const place = this.#place;
    const number = fileNumber(file);
    if (!place.gtids && this.#inStream && number !== this.#fileNumber + 1 && file !== place.file) {
      throw gap(`The server went from the binlog ${place.file} straight to ${file}.`);
    }
    if (file !== place.file) place.offset = offset;
    this.#inStream = true;
    this.#fileNumber = number;
    this.#changeHead({ file, fileCreated });
  }

  #changeHead(changes: Partial<Place>): void {
    this.#head = encodeRestartHead(Object.assign(this.#place, changes));
    this.#kept = this.#restart = undefined;
  }
}
