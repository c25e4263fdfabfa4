-- The schema a relational designer would choose: to-one edges are foreign-key columns, friendships are stored in
-- both directions (knows) and in their own (invited), and messages exist both apart and together. Sorting and indexes
-- serve the point reads.
SET preserve_insertion_order = true;

CREATE TABLE country AS FROM loaded.Country;
CREATE TABLE tagclass AS
  SELECT n.*, e.dst AS parent FROM loaded.TagClass n
  LEFT JOIN loaded.TagClass_IS_SUBCLASS_OF_TagClass e ON e.src = n.id;
CREATE TABLE city AS
  SELECT n.*, e.dst AS country FROM loaded.City n JOIN loaded.City_IS_PART_OF_Country e ON e.src = n.id;
CREATE TABLE tag AS
  SELECT n.*, e.dst AS tagclass FROM loaded.Tag n JOIN loaded.Tag_HAS_TYPE_TagClass e ON e.src = n.id;
CREATE TABLE university AS
  SELECT n.*, e.dst AS city FROM loaded.University n JOIN loaded.University_IS_LOCATED_IN_City e ON e.src = n.id;
CREATE TABLE company AS
  SELECT n.*, e.dst AS country FROM loaded.Company n JOIN loaded.Company_IS_LOCATED_IN_Country e ON e.src = n.id;
CREATE TABLE person AS
  SELECT n.*, e.dst AS city FROM loaded.Person n JOIN loaded.Person_IS_LOCATED_IN_City e ON e.src = n.id ORDER BY id;
CREATE TABLE forum AS
  SELECT n.*, e.dst AS moderator FROM loaded.Forum n JOIN loaded.Forum_HAS_MODERATOR_Person e ON e.src = n.id;
CREATE TABLE post AS
  SELECT n.*, c.dst AS creator, f.src AS forum
  FROM loaded.Post n
  JOIN loaded.Post_HAS_CREATOR_Person c ON c.src = n.id
  JOIN loaded.Forum_CONTAINER_OF_Post f ON f.dst = n.id
  ORDER BY creator;
CREATE TABLE comment AS
  SELECT n.*, c.dst AS creator, p.dst AS parent_post, coalesce(p.dst, r.dst) AS parent
  FROM loaded.Comment n
  JOIN loaded.Comment_HAS_CREATOR_Person c ON c.src = n.id
  LEFT JOIN loaded.Comment_REPLY_OF_Post p ON p.src = n.id
  LEFT JOIN loaded.Comment_REPLY_OF_Comment r ON r.src = n.id
  ORDER BY parent;
CREATE TABLE message AS
  SELECT n.id, creationDate, locationIP, browserUsed, content, length, creator, imageFile, e.dst AS country,
         NULL::INT64 AS parent, NULL::INT64 AS parent_post
  FROM post n JOIN loaded.Post_IS_LOCATED_IN_Country e ON e.src = n.id
  UNION ALL
  SELECT n.id, creationDate, locationIP, browserUsed, content, length, creator, NULL, e.dst, parent, parent_post
  FROM comment n JOIN loaded.Comment_IS_LOCATED_IN_Country e ON e.src = n.id
  ORDER BY creator;
-- For climbing a thread. Only a post has a forum.
CREATE TABLE thread AS
  SELECT id, NULL::INT64 AS parent, creator, forum FROM post UNION ALL SELECT id, parent, creator, NULL FROM comment
  ORDER BY id;

-- Side 1 follows the edge's direction, and side 2 goes against it.
CREATE TABLE knows AS
  SELECT src AS person, dst AS friend, creationDate, weight, 1::TINYINT AS side FROM loaded.Person_KNOWS_Person
  UNION ALL SELECT dst, src, creationDate, weight, 2::TINYINT FROM loaded.Person_KNOWS_Person
  ORDER BY person;
CREATE TABLE invited AS SELECT src AS person, dst AS friend, weight FROM loaded.Person_KNOWS_Person ORDER BY person;
CREATE VIEW study AS SELECT src AS person, dst AS university, classYear FROM loaded.Person_STUDY_AT_University;
CREATE VIEW job AS SELECT src AS person, dst AS company, workFrom FROM loaded.Person_WORK_AT_Company;
CREATE VIEW interest AS SELECT src AS person, dst AS tag FROM loaded.Person_HAS_INTEREST_Tag;
CREATE VIEW membership AS SELECT src AS forum, dst AS person, joinDate FROM loaded.Forum_HAS_MEMBER_Person;
CREATE VIEW forum_tag AS SELECT src AS forum, dst AS tag FROM loaded.Forum_HAS_TAG_Tag;
CREATE VIEW post_tag AS SELECT src AS message, dst AS tag FROM loaded.Post_HAS_TAG_Tag;
CREATE VIEW comment_tag AS SELECT src AS message, dst AS tag FROM loaded.Comment_HAS_TAG_Tag;
CREATE TABLE message_tag AS FROM post_tag UNION ALL FROM comment_tag;
CREATE VIEW post_like AS SELECT src AS person, dst AS message, creationDate FROM loaded.Person_LIKES_Post;
CREATE VIEW comment_like AS SELECT src AS person, dst AS message, creationDate FROM loaded.Person_LIKES_Comment;
CREATE TABLE message_like AS FROM post_like UNION ALL FROM comment_like;

CREATE UNIQUE INDEX person_id ON person (id);
CREATE UNIQUE INDEX message_id ON message (id);
CREATE UNIQUE INDEX forum_id ON forum (id);
CREATE INDEX comment_parent ON comment (parent);
