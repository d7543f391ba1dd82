import { afterEach, expect, test, vi } from 'vitest';
import { checkSchedule, describeSchedule, longestGapWithMissMs, nextRuns } from '@/server/control/workflows/schedule';
import { timeZone } from '@/server/schemas/workflow';
import { HOUR } from './fixtures';

afterEach(() => vi.useRealTimers());

function runsAfter(now: string, schedule: string, timeZone: string, count = 3) {
  vi.useFakeTimers({ toFake: ['Date'], now: new Date(now) });
  return nextRuns({ schedule, timeZone }, count).map((time) => time.toISOString().slice(5, 16));
}

test('runs fall due on the clock of their time zone', () => {
  expect(runsAfter('2027-01-08T12:00Z', '30 6 * * mon-fri', 'America/New_York')).toEqual([
    '01-11T11:30',
    '01-12T11:30',
    '01-13T11:30',
  ]);
  expect(runsAfter('2027-01-08T12:00Z', ' 0\t9  L * * ', 'Asia/Kolkata', 2)).toEqual(['01-31T03:30', '02-28T03:30']);
  expect(runsAfter('2027-01-08T12:00Z', '@daily', 'UTC', 1)).toEqual(['01-09T00:00']);
});

test('a time that summer time skips runs at the jump, and one that winter time repeats runs once', () => {
  expect(runsAfter('2027-03-26T12:00Z', '30 2 * * *', 'Europe/Berlin')).toEqual([
    '03-27T01:30',
    '03-28T01:00',
    '03-29T00:30',
  ]);
  expect(runsAfter('2027-03-28T01:00:00.1Z', '30 2 * * *', 'Europe/Berlin', 1)).toEqual(['03-29T00:30']);
  expect(runsAfter('2027-03-27T12:00Z', '30 4 * * *', 'Europe/Berlin', 2)).toEqual(['03-28T02:30', '03-29T02:30']);
  expect(runsAfter('2027-03-28T00:10Z', '0 * * * *', 'Europe/Berlin', 2)).toEqual(['03-28T01:00', '03-28T02:00']);
  expect(runsAfter('2027-10-30T12:00Z', '30 2 * * *', 'Europe/Berlin', 2)).toEqual(['10-31T00:30', '11-01T01:30']);
});

test('a schedule is described as it runs', () => {
  const words = (schedule: string) => describeSchedule({ schedule, timeZone: 'Europe/Berlin' });
  expect(words('0 2 * * *')).toBe('At 02:00, every day (Europe/Berlin)');
  expect(words('30 6 * * 1-5')).toMatch(/06:30.*Monday through Friday/);
  expect(words('0 0 13 * 5')).toMatch(/day 13 of the month, only on Friday/);
  expect(runsAfter('2027-01-01T12:00Z', '0 0 13 * 5', 'UTC', 1)).toEqual(['08-13T00:00']);
});

test.each(['daily', '61 * * * *', '* * * *', '0 0 30 2 *', '*/0 * * * *', '0 2 * * * * *', '1-999999999 * * * *'])(
  'the schedule %s is refused with an example',
  (schedule) => {
    expect(() => checkSchedule({ schedule, timeZone: 'UTC' })).toThrow(
      expect.objectContaining({ code: 'bad-config', fix: expect.stringContaining('30 2 * * 1-5') }),
    );
  },
);

test('an abbreviation is no time zone', () => {
  const zones = ['UTC', 'europe/london', 'BST', 'EST', 'Europe/Nowhere'];
  expect(zones.filter((zone) => timeZone.safeParse(zone).success)).toEqual(['UTC', 'europe/london']);
});

test.each([
  ['0 * * * *', 2],
  ['0 2 * * *', 48],
  ['0 2 * * 1-5', 96],
  ['*/30 * * * 1-5', 49],
  ['0 8,9 * * *', 24],
  ['0 0 1 * *', 62 * 24],
  ['0 0 * 1-11 *', 33 * 24],
])('with one run missed, %s leaves a gap of %i hours', (schedule, hours) => {
  expect(longestGapWithMissMs({ schedule, timeZone: 'UTC' })).toBe(hours * HOUR);
});
