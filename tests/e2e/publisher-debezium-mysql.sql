CREATE TABLE kinds (
  id int PRIMARY KEY, tiny tinyint NOT NULL, flag tinyint(1), small_up smallint unsigned, medium mediumint, whole_up int unsigned,
  big bigint, big_up bigint unsigned, single float, wide double, price decimal(12, 2), words varchar(40), padded char(4),
  bytes varbinary(8), fixed binary(3), one bit(1), eleven bit(11), day date, clock time(6), clock0 time, moment datetime, moment6 datetime(6),
  instant timestamp NULL, instant3 timestamp(3) NULL, era year, document json, feeling enum('sad', 'glad'), colours set('red', 'blue')
) CHARACTER SET utf8mb4;
-- changes
SET time_zone = '+00:00', sql_mode = '';
INSERT INTO kinds VALUES
  (1, -128, 1, 65535, -5, 4294967295, -9223372036854775808, 9223372036854775807, 1.5, 0.1, 1234.56, 'é 😀', 'ab',
   x'00ff10', x'010203', 1, b'10100000011', '2024-02-29', '-838:59:58.5', '13:05:00', '2024-02-29 13:05:00', '2024-02-29 13:05:00.123456',
   '2024-02-29 13:05:00', '2024-02-29 13:05:00.25', 2024, '{"a": [1, "é"]}', 'glad', 'red,blue');
INSERT INTO kinds (id, tiny, day, moment, instant) VALUES (2, 0, '0000-00-00', '0000-00-00 00:00:00', NULL);
UPDATE kinds SET words = 'changed' WHERE id = 1;
UPDATE kinds SET id = 20 WHERE id = 2;
DELETE FROM kinds WHERE id = 1;
