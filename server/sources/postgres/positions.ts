import type { Checkpoint, Position } from '@/server/changes/token';
import type { PostgresSession } from '@/server/databases/postgres/session';

/*
 * A UOW's position is the LSN at which its commit record starts. A restart token is the LSN to stream from, then the
 * server's system identifier and timeline, since another server or a restored one uses the same LSNs for other data.
 */
export interface ServerIdentity {
  systemId: bigint;
  timeline: number;
}

export interface RestartToken extends ServerIdentity {
  lsn: bigint;
}

export const LSN_BYTES = 8;
/** The protocol's clocks count from 2000-01-01. */
export const POSTGRES_EPOCH_US = 946_684_800_000_000n;

const hex = (value: bigint | number, digits: number) => value.toString(16).toUpperCase().padStart(digits, '0');

export function parseLsn(text: string): bigint {
  const [high, low] = text.split('/');
  return (BigInt(`0x${high}`) << 32n) | BigInt(`0x${low}`);
}

export function formatLsn(lsn: bigint): string {
  return `${hex(lsn >> 32n, 1)}/${hex(lsn & 0xffff_ffffn, 1)}`;
}

/** Covers the commits that start before `lsn`. One that starts exactly there comes after. */
export function positionBefore(lsn: bigint): Position {
  return hex(lsn - 1n, 16);
}

export function checkpointBefore(lsn: bigint, { systemId, timeline }: ServerIdentity): Checkpoint {
  return { position: positionBefore(lsn), restart: hex(lsn, 16) + hex(systemId, 16) + hex(timeline, 8) };
}

export function parseRestart(restart: string): RestartToken {
  const bytes = Buffer.from(restart, 'hex');
  return { lsn: bytes.readBigUInt64BE(0), systemId: bytes.readBigUInt64BE(8), timeline: bytes.readUInt32BE(16) };
}

/** The server's identity and the end of its flushed WAL. Needs a replication session. */
export async function identifySystem(session: PostgresSession): Promise<RestartToken> {
  const row = await session.queryOne<{ systemid: string; timeline: string; xlogpos: string }>('IDENTIFY_SYSTEM');
  return { systemId: BigInt(row.systemid), timeline: Number(row.timeline), lsn: parseLsn(row.xlogpos) };
}

export const MARKER_PREFIX = 'tailrace';

/**
 * Commits a marker and returns an LSN after every earlier commit. Its flush also flushes asynchronous commits, which
 * are not decoded before that, and each stream answers it with a progress record.
 */
export async function writeMarker(session: PostgresSession): Promise<bigint> {
  const { lsn } = await session.queryOne<{ lsn: string }>(
    `SELECT set_config('synchronous_commit', 'local', true), pg_logical_emit_message(true, '${MARKER_PREFIX}', '') AS lsn`,
  );
  return parseLsn(lsn);
}
